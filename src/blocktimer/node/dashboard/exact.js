// JSON.parse rounds integers above 2^53. Here they become BigInts, and all others stay numbers.

// Strings are matched too, so that digits inside one are passed over.
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

export function parseExact(text) {
  const marked = text.replace(TOKEN, (token) => (isTooLarge(token) ? `{"$integer":"${token}"}` : token));
  return JSON.parse(marked, (_, value) => (value?.$integer ? BigInt(value.$integer) : value));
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
