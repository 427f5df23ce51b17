// What two sequences have in common, and so where two texts differ.

const MOST_COMPARISONS = 16e6;
const SHORTEST_ISLAND = 3;
const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });

/**
 * A longest common subsequence, as pairs of places.
 * If the middles of the two are too long to compare, only their common start and end count.
 */
function common(a, b) {
  const shorter = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < shorter && a[start] === b[start]) start++;
  while (start + end < shorter && a.at(-1 - end) === b.at(-1 - end)) end++;
  const [x, y] = [a, b].map((items) => items.slice(start, items.length - end));
  const middle = x.length * y.length > MOST_COMPARISONS ? [] : commonByTable(x, y);
  return [
    ...Array.from({ length: start }, (_, at) => [at, at]),
    ...middle.map(([i, j]) => [start + i, start + j]),
    ...Array.from({ length: end }, (_, at) => [a.length - end + at, b.length - end + at]),
  ];
}

function commonByTable(a, b) {
  const numbers = new Map([...a, ...b].map((item, at) => [item, at]));
  const [x, y] = [a, b].map((items) => Int32Array.from(items, (item) => numbers.get(item)));
  // A cell holds the length of what is common to the rests of the two, from its row and column.
  const width = y.length + 1;
  const table = new Uint16Array((x.length + 1) * width);
  for (let i = x.length - 1; i >= 0; i--) {
    for (let j = y.length - 1, at = i * width + j; j >= 0; j--, at--) {
      table[at] = x[i] === y[j] ? table[at + width + 1] + 1 : Math.max(table[at + width], table[at + 1]);
    }
  }
  const pairs = [];
  for (let i = 0, j = 0; i < x.length && j < y.length; ) {
    if (x[i] === y[j]) pairs.push([i++, j++]);
    else if (table[(i + 1) * width + j] >= table[i * width + j + 1]) i++;
    else j++;
  }
  return pairs;
}

/** For each of two texts, the stretches `[start, end]` that the other lacks. */
function differences(texts) {
  const words = texts.map((text) => [...WORDS.segment(text)].filter((word) => word.segment.trim()));
  const pairs = common(...words.map((own) => own.map((word) => word.segment)));
  const isReworded = 2 * pairs.length < Math.max(...words.map((own) => own.length));
  const kept = isReworded ? withoutIslands(pairs) : pairs;
  return words.map((own, side) => {
    const shared = new Set(kept.map((pair) => pair[side]));
    const spans = [];
    own.forEach(({ index, segment }, at) => {
      if (shared.has(at)) return;
      if (at === 0 || shared.has(at - 1)) spans.push([index]);
      spans.at(-1)[1] = index + segment.length;
    });
    return spans;
  });
}

/** Texts that are mostly unlike share a "the" here and a comma there, which only distracts. */
function withoutIslands(pairs) {
  const runs = [];
  for (const [i, j] of pairs) {
    const [lastI, lastJ] = runs.at(-1)?.at(-1) ?? [];
    if (i !== lastI + 1 || j !== lastJ + 1) runs.push([]);
    runs.at(-1).push([i, j]);
  }
  return runs.filter((run) => run.length >= SHORTEST_ISLAND || run[0].every((at) => !at)).flat();
}
