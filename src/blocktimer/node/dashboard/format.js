// Numbers, times and ids, written as the command line writes them. Each takes a number or a BigInt.

const COIN_DECIMALS = 9;
const COIN = 10n ** BigInt(COIN_DECIMALS);
const LAST_TIME_MS = 253_402_300_799_999;
const UNITS_MS = { day: 86_400_000, hour: 3_600_000, minute: 60_000, second: 1_000 };
const WHOLE = new Intl.NumberFormat("en-US");
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const SCIENTIFIC = new Intl.NumberFormat("en-US", { notation: "scientific", maximumSignificantDigits: 3 });

export function whole(number) {
  return WHOLE.format(number);
}

/** Rounded, for an axis. */
export function compact(number) {
  return (number < 1e15 ? COMPACT : SCIENTIFIC).format(number);
}

export function counted(number, noun) {
  return `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function percent(part, total) {
  const share = (100 * Number(part)) / Number(total);
  return share > 0 && share < 1 ? "<1%" : `${whole(Math.round(share))}%`;
}

/** Exact, without trailing zeros: 11050 units with 3 decimals are "11.05". */
export function inDecimals(units, decimals) {
  const one = 10n ** BigInt(decimals);
  const fraction = String(BigInt(units) % one).padStart(decimals, "0");
  return `${whole(BigInt(units) / one)}.${fraction}`.replace(/\.?0*$/, "");
}

export function inCoins(units) {
  return inDecimals(units, COIN_DECIMALS);
}

export function coins(units) {
  return `${inCoins(units)} ${BigInt(units) === COIN ? "coin" : "coins"}`;
}

/** As in "2027-01-01 09:00:00 UTC", with milliseconds only if it has any. */
export function date(timeMs) {
  if (timeMs < 0 || timeMs > LAST_TIME_MS) return `${whole(timeMs)} ms`;
  return new Date(timeMs).toISOString().replace("T", " ").replace(/(\.000)?Z/, " UTC");
}

/** Exact, in the largest unit that divides it: 7200000 is "2 hours". */
export function duration(spanMs) {
  const [unit, size] = Object.entries(UNITS_MS).find(([, one]) => spanMs && spanMs % one === 0) ?? [];
  return unit ? counted(spanMs / size, unit) : `${whole(spanMs)} ms`;
}

/** A slot or a deadline, which a clock timer has as a time and any other as a height. */
export function moment(kind, at) {
  return kind === "CLOCK" ? date(at) : `block ${whole(at)}`;
}

/** Enough of an id or an address to recognise it. A system address is its last byte. */
export function short(hex) {
  return /^0x0{38}..$/.test(hex) ? `0x${hex.slice(-2)}` : hex.slice(0, 12);
}
