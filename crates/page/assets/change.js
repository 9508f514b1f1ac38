// How much changed between two recordings, and whether sampling alone could explain it.

/** As in `tachy diff`: the chance that noise passes for a change in any of the functions. */
const RISK = 0.05;

/**
 * How many standard errors a change must exceed. The more functions there are, the more stray far by chance.
 * @param {SampledEvent} event
 */
export function standardErrors({ counts }) {
  // Hastings's approximation of the normal quantile, which is within 0.003.
  const t = Math.sqrt(-2 * Math.log(RISK / 2 / counts.functions));
  return t - (2.30753 + 0.27061 * t) / (1 + 0.99229 * t + 0.04481 * t * t);
}

/**
 * @typedef {object} Change
 * @property {number} points percentage points
 * @property {number} margin the largest change that is within noise
 * @property {boolean} isNoise
 */

/**
 * Shares are each of their own recording. Amounts are both measured against all of the old one.
 * @param {Figures} figures
 * @param {SampledEvent} event
 * @param {boolean} ofAmounts
 * @returns {Change}
 */
export function changeOf([before, , after], event, ofAmounts) {
  const [old, now] = event.sides;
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
  // Half a sample makes up for counts being whole numbers.
  const halfSample = Math.max(old.grain / oldWhole, now.grain / (ofAmounts ? oldWhole : newWhole)) / 2;
  const margin = standardErrors(event) * Math.sqrt(variance) + halfSample;
  return { points: 100 * difference, margin: 100 * margin, isNoise: Math.abs(difference) <= margin };
}
