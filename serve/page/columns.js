// The data set's columns by their roles: what a card shows, and what can be sorted and counted.

import { call } from "./api.js";
import { getOwner } from "./session.js";

const MAX_FACETS = 5;
const MAX_SORTED_NUMBERS = 4;
const SORT_NAMES = {
  price: { asc: "Price: low to high", desc: "Price: high to low" },
  rating: { desc: "Best rated" },
  year: { desc: "Newest", asc: "Oldest" },
};

let columns = [];
let imageOrigins = [];

// The owner may hide a column at any time, so they are read before each list.
export async function loadColumns() {
  ({ columns, image_origins: imageOrigins } = await call("GET", "columns", { data: getOwner().data }));
}

export const listColumns = (...roles) => roles.flatMap((role) => columns.filter((column) => column.role === role));

export const getLabel = (name) => columns.find((column) => column.name === name)?.label ?? name;

export function listFacetNames() {
  const facets = listColumns("label", "flag").filter((column) => column.facet);
  return facets.slice(0, MAX_FACETS).map((column) => column.name);
}

export const capitalize = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function describeSort({ field, order }) {
  const column = columns.find(({ name }) => name === field);
  if (!column && field === "popularity") return order === "desc" ? "Most popular" : "Least popular";
  if (field === "title") return order === "desc" ? "Name: Z to A" : "Name: A to Z";
  const direction = order === "desc" ? "high to low" : "low to high";
  return SORT_NAMES[column?.role]?.[order] ?? `${capitalize(getLabel(field))}: ${direction}`;
}

export function listSorts() {
  const others = listColumns("date", "number").slice(0, MAX_SORTED_NUMBERS);
  const sortable = [...listColumns("price", "rating", "year"), ...others];
  const byColumn = sortable.flatMap(({ name, role }) => {
    const orders = role in SORT_NAMES ? Object.keys(SORT_NAMES[role]) : ["desc", "asc"];
    return orders.map((order) => ({ field: name, order }));
  });
  return [...byColumn, { field: "title", order: "asc" }];
}

export function formatCell(column, cell) {
  if (typeof cell !== "number") return [cell].flat().join(" · ");
  if (column.role === "flag") return cell ? "yes" : "no";
  if (column.role === "year") return String(cell);
  const decimals = column.role === "price" ? 2 : 0;
  return cell.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: 3 }) + column.unit;
}

// Return the address of the item's first picture on a site that the owner allows, if it has one.
export function findPicture(attributes) {
  const cells = listColumns("image").flatMap((column) => attributes[column.name] ?? []);
  const addresses = cells.flatMap((cell) => String(cell).split(/[\s,|]+(?=https?:)/));
  return addresses.find((address) => URL.canParse(address) && imageOrigins.includes(new URL(address).origin));
}
