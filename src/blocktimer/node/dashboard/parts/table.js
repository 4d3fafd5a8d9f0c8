// Tables, and the links between the pages of a long one.

import { h } from "../dom.js";
import { hashOf } from "../routes.js";

export const PAGE_ROWS = 50;

/** A column is [title, cell(row), class]. `key(row)` names a row, so that it keeps focus as others come and go. */
export function table(columns, rows, key) {
  const head = columns.map(([title, , kind]) => h("th", { scope: "col", class: kind }, title));
  const cells = (row) =>
    columns.map(([title, cell, kind]) => h("td", { class: kind, "data-title": title }, cell(row)));
  const body = rows.map((row) => h("tr", { "data-key": key(row) }, cells(row)));
  return h(
    "div",
    { class: "scroller" },
    h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)),
  );
}

export function pager({ view, subject, query }, next) {
  const path = subject ? `${view}/${subject}` : view;
  const link = (label, cursor) =>
    h("a", { href: hashOf(path, { ...query, cursor }), "data-key": label }, label);
  const links = [query.cursor && link("← First page", null), next && link("Next page →", next)];
  return links.some(Boolean) && h("nav", { class: "heading", "aria-label": "Pages" }, links);
}
