// The box that follows the pointer over a canvas. It only repeats what the keyboard can reach too.

/** @import { Child } from "./dom.js" */
import { h, refill } from "./dom.js";

export const TOOLTIP = h("div", { className: "tooltip", hidden: true, ariaHidden: "true" });

/**
 * @param {{clientX: number, clientY: number}} pointer
 * @param {...Child} children
 */
export function showTooltip({ clientX, clientY }, ...children) {
  refill(TOOLTIP, ...children);
  TOOLTIP.hidden = false;
  const { offsetWidth, offsetHeight } = TOOLTIP;
  const left = Math.max(4, Math.min(clientX + 14, innerWidth - offsetWidth - 20));
  const top = clientY + 18 + offsetHeight < innerHeight ? clientY + 18 : Math.max(4, clientY - 12 - offsetHeight);
  TOOLTIP.style.translate = `${left}px ${top}px`;
}

export function hideTooltip() {
  TOOLTIP.hidden = true;
}
