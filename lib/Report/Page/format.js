// Numbers as people read them.

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const TIME_UNITS = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
const FLOP_UNITS = ["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP", "EFLOP"];

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const sumOf = (items, key) => items.reduce((sum, item) => sum + key(item), 0);
const maxOf = (items, key) => items.reduce((most, item) => Math.max(most, key(item)), 0);

/** By the number of decimals. They round a tie as `printf` does; `toFixed` would not. */
const FIXED_FORMATS = [0, 1, 2].map(
  (decimals) =>
    new Intl.NumberFormat("en", {
      minimumFractionDigits: decimals,
      maximumFractionDigits: decimals,
      roundingMode: "halfEven",
      useGrouping: false,
    }),
);

/** Three digits. The thresholds are where rounding would print one more. */
const formatDigits = (value) => FIXED_FORMATS[value < 9.995 ? 2 : value < 99.95 ? 1 : 0].format(value);

function formatScaled(value, base, units) {
  let unit = 0;
  for (; value >= base - 0.5 && unit + 1 < units.length; ++unit) value /= base;
  return `${unit === 0 ? Math.round(value) : formatDigits(value)} ${units[unit]}`;
}

/** Agrees with `formatByteSize`, and so with the text report. */
const formatBytes = (bytes) => (bytes < 0 ? "−" : "") + formatScaled(Math.abs(bytes), 1024, BYTE_UNITS);
const formatFlops = (flops) => formatScaled(flops, 1000, FLOP_UNITS);
const formatCount = (count) => String(count).replace(/\B(?=(\d{3})+$)/g, ",");
const formatCounted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatShare(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.1 ? "<0.1%" : `${Number(percent.toFixed(percent < 10 ? 1 : 0))}%`;
}

const timeUnitOf = (seconds) => TIME_UNITS.find(([size]) => seconds >= size * 0.9995) ?? TIME_UNITS.at(-1);

function formatSeconds(seconds) {
  if (!(seconds > 0)) return "0 s";
  const [size, name] = timeUnitOf(seconds);
  return `${formatDigits(seconds / size)} ${name}`;
}

const formatAddedSeconds = (seconds) =>
  seconds ? (seconds < 0 ? "−" : "+") + formatSeconds(Math.abs(seconds)) : "none";

/** With as many decimals as tell apart times that are `precision` apart, in the unit of `scale`. */
function formatInstant(seconds, precision, scale) {
  if (!(precision > 0)) return formatSeconds(seconds);
  const [size, name] = timeUnitOf(scale);
  const decimals = clamp(Math.ceil(-Math.log10(precision / size) - 1e-9), 0, 12);
  return `${(seconds / size).toFixed(decimals)} ${name}`;
}

/** Round values from `low` to `high`, at most about `count` of them, and their distance. */
function roundValues(low, high, count) {
  const least = (high - low) / Math.max(count, 1);
  if (!(least > 0)) return { values: [low], step: 0 };
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= least * (1 - 1e-9));
  const values = [];
  for (let n = Math.ceil(low / step - 1e-9); n * step <= high + step * 1e-9; ++n) values.push(n * step);
  return { values, step };
}

/** The marks of an axis, as `{value, label}`. */
function timeMarks(low, high, count) {
  const { values, step } = roundValues(low, high, count);
  return values.map((value) => ({ value, label: formatInstant(value, step, high) }));
}

function byteMarks(low, high, count) {
  const unit = clamp(Math.floor(Math.log2(high / 2) / 10), 0, BYTE_UNITS.length - 1);
  const size = 1024 ** unit;
  return roundValues(low / size, high / size, count)
    .values.filter((value) => unit > 0 || Number.isInteger(value))
    .map((value) => ({ value: value * size, label: `${Number(value.toPrecision(12))} ${BYTE_UNITS[unit]}` }));
}
