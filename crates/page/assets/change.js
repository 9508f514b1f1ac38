// How much changed between two recordings, and whether sampling alone could explain it.

/** A page tests thousands of frames at once, so the usual two standard errors would mark dozens by chance. */
export const STANDARD_ERRORS = 3;

/**
 * @typedef {object} Change
 * @property {number} points percentage points
 * @property {number} margin the largest change that is within noise
 * @property {boolean} isNoise
 */

/**
 * Shares are each of their own recording. Amounts are both measured against all of the old one.
 * @param {Figures} figures
 * @param {Side[]} sides
 * @param {boolean} ofAmounts
 * @returns {Change}
 */
export function changeOf([before, , after], [old, now], ofAmounts) {
  const [oldWhole, newWhole] = [old, now].map((side) => Math.max(side.amount, 1));
  let difference = (after - before) / oldWhole;
  let variance = (((before + after) / 2) * (old.grain + now.grain)) / oldWhole ** 2;
  if (!ofAmounts) {
    // Samples of unequal periods are worth fewer of equal ones.
    const [oldCount, newCount] = [oldWhole / Math.max(old.grain, 1), newWhole / Math.max(now.grain, 1)];
    const pooled = ((oldCount * before) / oldWhole + (newCount * after) / newWhole) / (oldCount + newCount);
    difference = after / newWhole - before / oldWhole;
    variance = Math.max(0, pooled * (1 - pooled)) * (1 / oldCount + 1 / newCount);
  }
  const margin = STANDARD_ERRORS * Math.sqrt(variance);
  return { points: 100 * difference, margin: 100 * margin, isNoise: Math.abs(difference) <= margin + 1e-12 };
}
