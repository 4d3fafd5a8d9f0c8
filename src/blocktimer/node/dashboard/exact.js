// JSON.parse rounds integers above 2^53. Here they become BigInts, and all others stay numbers.

// Strings are matched too, so that digits inside one are passed over.
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
// A job's arguments can have any key that a stranger could guess.
const MARK = `integer ${Math.random()}`;

export function parseExact(text) {
  const marked = text.replace(TOKEN, (token) => (isTooLarge(token) ? `{"${MARK}":"${token}"}` : token));
  return JSON.parse(marked, (_, value) => (value?.[MARK] ? BigInt(value[MARK]) : value));
}

/** `a - b`, where either may be a BigInt. */
export function minus(a, b) {
  return narrowed(BigInt(a) - BigInt(b));
}

export function plus(a, b) {
  return narrowed(BigInt(a) + BigInt(b));
}

function narrowed(integer) {
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}

function isTooLarge(token) {
  return /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token));
}
