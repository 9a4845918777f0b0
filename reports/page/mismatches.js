// One wrong output: its worst elements, and a picture of where the mismatches lie.
/** @import { Output } from "./types.js" */
import { dataTable, h, svg } from "./dom.js";
import { counted, grouped, percent, threeDigits, times } from "./format.js";

/**
 * The error against its bound, on a scale of powers of ten with the bound at a fixed mark.
 * @param {number} error
 * @param {number} bound
 */
function errorGauge(error, bound) {
  const ratio = error / bound;
  const length = Number.isFinite(ratio)
    ? Math.min(100, 20 + 12 * Math.log10(Math.max(ratio, 1)))
    : 100;
  const text = Number.isFinite(ratio)
    ? times(ratio)
    : Number.isFinite(error)
      ? "must be exact"
      : "no match";
  return [
    h("span", { class: "gauge", "aria-hidden": "true" }, h("i", { style: `width:${length}%` })),
    text,
  ];
}

/**
 * Marks `text` from the first character that differs from `other`.
 * @param {string} text
 * @param {string} other
 */
function difference(text, other) {
  let same = 0;
  while (same < text.length && text[same] === other[same]) same += 1;
  return [text.slice(0, same), h("mark", {}, text.slice(same))];
}

/** @param {Output} output */
function worstTable(output) {
  const rows = output.worst.map(({ index, expected, actual, error, bound }) => [
    `[${index.join(", ")}]`,
    expected,
    difference(actual, expected),
    threeDigits(Number(error)),
    threeDigits(Number(bound)),
    errorGauge(Number(error), Number(bound)),
  ]);
  return dataTable(
    ["Index", "Expected", "Actual", "Error", "Bound", "Error ÷ bound"],
    rows,
    "elements",
  );
}

/**
 * @param {Output} output
 * @param {number} size Its elements.
 */
function mismatchPicture({ shape, map }, size) {
  const width = shape.at(-1) ?? 1;
  const height = size / width;
  const cellWidth = Math.min(22, 560 / map.columns);
  const cellHeight = map.rows === 1 ? 22 : Math.min(cellWidth, 260 / map.rows);
  const gap = Math.min(cellWidth, cellHeight) >= 6 ? 1 : 0;
  const cells = map.counts.map((count, cell) => {
    if (count === 0 && gap === 0) return null;
    const row = Math.floor(cell / map.columns);
    const column = cell % map.columns;
    const held =
      Math.min(map.cell_height, height - row * map.cell_height) *
      Math.min(map.cell_width, width - column * map.cell_width);
    return svg(
      "rect",
      {
        class: count > 0 ? "wrong" : "right",
        x: column * cellWidth,
        y: row * cellHeight,
        width: cellWidth - gap,
        height: cellHeight - gap,
        "fill-opacity": count > 0 ? 0.5 + (0.5 * count) / held : 1,
      },
      count > 0 &&
        svg(
          "title",
          {},
          `From row ${row * map.cell_height}, column ${column * map.cell_width}: ${count} of ${held} wrong`,
        ),
    );
  });
  const box = { width: map.columns * cellWidth, height: map.rows * cellHeight };
  const picture = svg(
    "svg",
    {
      ...box,
      viewBox: `0 0 ${box.width} ${box.height}`,
      role: "img",
      "aria-label": "Where the mismatches lie",
    },
    gap === 0 && svg("rect", { class: "right", ...box }),
    cells,
  );
  const axes =
    height > 1
      ? `Across, the last axis (${grouped(width)}); down, the others (${grouped(height)}).`
      : `Elements 0 to ${grouped(width - 1)}, from left to right.`;
  const held = map.cell_height * map.cell_width;
  const scale =
    held > 1
      ? `A cell holds ${grouped(map.cell_height)} × ${grouped(map.cell_width)} elements, and is marked if any is wrong.`
      : "Marked cells are wrong.";
  return h("figure", { class: "map" }, picture, h("figcaption", {}, `${axes} ${scale}`));
}

/** @param {Output} output */
export function outputSection(output) {
  const size = output.shape.reduce((product, length) => product * length, 1);
  const note = `${output.dtype} [${output.shape.join(", ")}] · ${grouped(output.count)} of ${counted(size, "element")} wrong (${percent(output.count / size)})`;
  return h(
    "section",
    {},
    h("h3", {}, "Output ", h("code", {}, output.name), h("small", {}, note)),
    worstTable(output),
    size > 1 && output.map.counts.length > 0 && mismatchPicture(output, size),
  );
}
