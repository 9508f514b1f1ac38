// The row of tabs, which arrow keys move along.

import { h } from "./dom.js";

/**
 * @typedef {object} Tab
 * @property {string} id
 * @property {string} title
 * @property {View} view
 * @property {boolean} [isOfStacks] it goes with the timeline, the toolbar and the details
 * @property {string | false} [badge]
 */

export class Tabs {
  /**
   * @param {Tab[]} tabs
   * @param {Tab} first
   * @param {() => void} onChange
   */
  constructor(tabs, first, onChange) {
    this.all = tabs;
    this.current = first;
    this.onChange = onChange;
    this.buttons = tabs.map(({ id, title, badge }, index) => {
      const properties = { id: `tab-${id}`, role: "tab", onclick: () => this.open(index) };
      const button = h("button", properties, title, badge && h("span", "badge", badge));
      button.setAttribute("aria-controls", "panel");
      return button;
    });
    this.element = h("div", { role: "tablist", ariaLabel: "Views" }, ...this.buttons);
    this.element.onkeydown = (event) => {
      const at = tabs.indexOf(this.current);
      const next = { ArrowLeft: at + tabs.length - 1, ArrowRight: at + 1, Home: 0, End: tabs.length - 1 }[event.key];
      if (next === undefined || event.altKey) return;
      event.preventDefault();
      this.open(next % tabs.length);
    };
  }

  /** @param {number} index */
  open(index) {
    if (!this.all[index]) return;
    this.current = this.all[index];
    this.buttons[index].focus();
    this.onChange();
  }

  update() {
    this.buttons.forEach((button, index) => {
      const isCurrent = this.all[index] === this.current;
      Object.assign(button, { ariaSelected: String(isCurrent), tabIndex: isCurrent ? 0 : -1 });
    });
  }
}
