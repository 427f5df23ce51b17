// Texts with their marks: a trait, the words of a search, and the words that the other side lacks.

const MOST_FINDS = 200;

/**
 * A text as a paragraph. `look` has the search's `patterns`, and whether it `showsDifferences`.
 * `spans` may have the stretches of a `trait`, and those that are `differing`.
 */
function markedText(text, look, { trait = [], differing = [] } = {}) {
  const found = look.patterns.flatMap((pattern) =>
    [...text.matchAll(new RegExp(pattern, "gi"))]
      .slice(0, MOST_FINDS)
      .map((match) => [match.index, match.index + match[0].length]),
  );
  const kinds = Object.entries({ trait, differing, found });
  const cuts = [...new Set([0, text.length, ...kinds.flatMap(([, spans]) => spans.flat())])];
  const ends = cuts.filter((cut) => cut >= 0 && cut <= text.length).sort((a, b) => a - b);
  const pieces = ends.slice(1).map((end, at) => {
    const piece = text.slice(ends[at], end);
    const own = kinds.filter(([, spans]) => spans.some(([from, to]) => from < end && end <= to));
    const className = own.map(([kind]) => kind).join(" ");
    return className ? element(className === "differing" ? "span" : "mark", { className }, piece) : piece;
  });
  return element("p", { className: "text", dir: "auto" }, pieces);
}

/** A paragraph for each side's `{ text, marks }`, or null for a side that has none. */
function comparedTexts(sides, look) {
  const isCompared = look.showsDifferences && sides.length === 2 && sides.every((side) => side?.text);
  const differing = isCompared ? differences(sides.map((side) => side.text)) : [];
  return sides.map(
    (side, at) => side?.text && markedText(side.text, look, { trait: side.marks, differing: differing[at] }),
  );
}

/** Turns of the conversation, by their places in `run.turns`. */
function turnBoxes(run, places, look) {
  return (places ?? []).map((at) => {
    const [role, text] = run.turns[at];
    const box = { className: "turn", tabIndex: text.length > 500 ? 0 : -1 };
    return element("div", box, element("span", { className: "role" }, role), markedText(text, look));
  });
}

/** Turns that stay folded away, unless the search found something in them. */
function foldedTurns(run, title, places, look) {
  if (!places?.length) return null;
  const open = places.some((at) => look.patterns.some((pattern) => pattern.test(run.turns[at][1])));
  const summary = element("summary", {}, `${title} (${places.length})`);
  return element("details", { className: "turns", open }, summary, turnBoxes(run, places, look));
}

function remark(text) {
  return text && element("p", { className: "quiet" }, text);
}

/** A row with a box for each side, whose heading shows where the two are not side by side. */
function sideBoxes(sides, contents) {
  const boxes = sides.map((side, at) =>
    element("div", { className: "side" }, element("span", { className: "whose" }, side.label), contents[at]),
  );
  return element("div", { className: "pair" }, boxes);
}
