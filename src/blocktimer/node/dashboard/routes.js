// Places in the dashboard, as URL hashes: #/view/subject?name=value

export function hashOf(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  return given.size ? `#/${path}?${given}` : `#/${path}`;
}

export function currentRoute() {
  const [, view, subject, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s);
  return { view, subject, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** Hexadecimal text in any letter case, with or without 0x, in its one spelling. Null for other text. */
export function asHex(text) {
  const digits = text.trim().match(/^(?:0x)?([0-9a-f]{1,64})$/i)?.[1];
  return digits ? `0x${digits.toLowerCase()}` : null;
}

export function asAddress(text) {
  const hex = asHex(text);
  return hex?.length === 42 ? hex : null;
}
