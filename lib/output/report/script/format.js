// Figures, written exactly as the command-line tools write them.

/** @type {Record<string, {step: number, names: string[]}>} */
const UNITS = {
  ns: { step: 1000, names: ["ns", "us", "ms", "s"] },
  bytes: { step: 1024, names: ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"] },
  count: { step: 1000, names: ["", "k", "M", "G", "T", "P", "E"] },
};
/** An amount gets one more decimal for each of these that it is below. */
const DECIMAL_STEPS = [99.95, 9.995, 0.9995, 0.1, 0.01];

/**
 * Like `toFixed`, but a tie goes to the even digit, as it does in Rust.
 * @param {number} number
 * @param {number} decimals
 */
function fixed(number, decimals) {
  const exact = number.toFixed(decimals + 30);
  const isTieAfterEven = /[02468]\.?50{29}$/.test(exact);
  return isTieAfterEven ? exact.slice(0, -30).replace(/\.$/, "") : number.toFixed(decimals);
}

/**
 * `38.1%` for 0.381, and a dash for a share of nothing.
 * @param {number} fraction
 */
export function percent(fraction) {
  return Number.isFinite(fraction) ? `${fixed(100 * fraction, 1)}%` : "-";
}

/**
 * Like `percent`, but only nothing at all is shown as zero.
 * @param {number} fraction
 */
export function smallPercent(fraction) {
  return fraction > 0 && fraction < 0.0005 ? "under 0.1%" : percent(fraction);
}

/**
 * `412ms`, `1.50MiB`, `98304` or `2.31G`.
 * @param {number} amount
 * @param {string} unit `ns`, `bytes`, `share`, or the name of something that is counted
 */
export function showAmount(amount, unit) {
  if (unit === "share") return percent(amount);
  if (amount === 0) return "0";
  const { step, names } = Object.hasOwn(UNITS, unit) ? UNITS[unit] : UNITS.count;
  const isPlain = names === UNITS.count.names && Math.abs(amount) < 999999.5;
  let index = 0;
  for (; !isPlain && Math.abs(amount) >= step - 0.5 && index + 1 < names.length; index++) {
    amount /= step;
  }
  const size = Math.abs(amount);
  if (index === 0 && Number.isInteger(size)) return fixed(amount, 0) + names[0];
  if (size < 0.001) return amount.toExponential(2) + names[index];
  return fixed(amount, DECIMAL_STEPS.filter((limit) => size < limit).length) + names[index];
}

/** @param {number} count */
export function grouped(count) {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * A time as psfilter takes it.
 * @param {bigint} nanos
 */
export function showTime(nanos) {
  const digits = String(nanos).padStart(10, "0");
  return `${digits.slice(0, -9)}.${digits.slice(-9)}`.replace(/\.?0+$/, "");
}

/**
 * The nanoseconds in a time that `showTime` wrote.
 * @param {string} text
 */
export function parseTime(text) {
  const parts = /^(\d+)(?:\.(\d{1,9}))?$/.exec(text);
  return parts ? BigInt(parts[1] + (parts[2] ?? "").padEnd(9, "0")) : undefined;
}
