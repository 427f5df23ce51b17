// The cases that a view lists, in its order.

/** Each relation's test of the two sides' readings, which are null where a side has none. */
const RELATIONS = new Map([
  ["rose", (a, b) => a !== null && b !== null && b > a],
  ["fell", (a, b) => a !== null && b !== null && b < a],
  ["differs", (a, b) => a !== null && b !== null && a !== b],
  ["first", (a) => a > 0],
  ["second", (a, b) => b > 0],
  ["either", (a, b) => a > 0 || b > 0],
  ["neither", (a, b) => !(a > 0 || b > 0)],
  ["min", (a, b, bound) => [a, b].some((value) => value !== null && value >= bound)],
  ["max", (a, b, bound) => [a, b].some((value) => value !== null && value <= bound)],
]);

/** From the change between the sides, or the value if there is one side: what sorts first. */
const ORDERS = new Map([
  ["drop", (change) => -change],
  ["rise", (change) => change],
  ["gap", Math.abs],
]);

function selected(run, view) {
  const sides = sidesOf(run, view.pair);
  const answered = (aCase) => sides.filter((side) => side.answers(aCase).length).length;
  // Among many models, a question that only one of the pair was asked belongs to another pair.
  const all = run.cases.filter((aCase) => run.models.length <= 2 || answered(aCase) === 2);
  const tests = [
    ...view.topics.map((id) => topicTest(run, id)),
    ...view.filters.map((filter) => filterTest(run, sides, filter)),
    ...patternsOf(view.words).map((pattern) => wordsTest(run, sides, pattern)),
  ];
  const cases = all.filter((aCase) => tests.every((test) => test(aCase)));
  const sort = view.sort ?? usualSort(run, sides);
  const keyed = cases.map((aCase) => [sortKey(run, sides, sort, aCase) ?? -Number.MAX_VALUE, aCase]);
  return { cases: keyed.sort(([a], [b]) => b - a).map(([, aCase]) => aCase), total: all.length };
}

function topicTest(run, id) {
  const place = run.topics.findIndex((topic) => topic.id === id);
  return (aCase) => aCase.topics?.includes(place);
}

function filterTest(run, sides, { relation, name, value }) {
  const field = run.named.get(name);
  if (!field) return () => false;
  if (["min", "max"].includes(relation) && value === "") return () => true;
  const reading = (side, aCase) => {
    if (field.kind !== "text") return side.mean(field, aCase);
    const values = side.values(field, aCase);
    if (!values.length) return null;
    return relation === "differs" ? [...new Set(values)].sort().join() : +values.includes(value);
  };
  return (aCase) => {
    const [a, b = null] = sides.map((side) => reading(side, aCase));
    return RELATIONS.get(relation)(a, b, Number(value));
  };
}

/** A pattern for each word of a search, or for each phrase in quotation marks. */
function patternsOf(words) {
  const terms = [...words.matchAll(/["“]([^"”]+)["”]|\S+/g)].map(([word, phrase]) => phrase ?? word);
  const literal = (term) => term.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&").replace(/['’]/g, "['’]");
  return terms.map((term) => new RegExp(literal(term).replace(/\s+/g, "\\s+"), "i"));
}

function wordsTest(run, sides, pattern) {
  const has = (text) => Boolean(text) && pattern.test(text);
  const inTurns = run.turns.map(([, text]) => has(text));
  const inTopics = run.topics.map((topic) => has(topic.title));
  const columns = run.fields.filter((field) => field.kind === "text" && field.name !== "purpose");
  return (aCase) => {
    const answers = sides.flatMap((side) => side.answers(aCase));
    return (
      [aCase.question, aCase.id, aCase.gold].some(has) ||
      answers.some(({ text, row }) => has(text) || columns.some((c) => has(c.values[row]))) ||
      aCase.topics?.some((at) => inTopics[at]) ||
      turnsOf(aCase, answers).some((at) => inTurns[at])
    );
  };
}

/** Null stands for the distance. Where the pair has none, the run's first field takes its place. */
function usualSort(run, sides) {
  const lead = run.fields.find((field) => field.kind !== "text");
  if (!lead || run.cases.some((aCase) => distanceOf(aCase, sides) !== null)) return null;
  return { order: isPaired(run) ? "gap" : "drop", name: lead.name };
}

function sortKey(run, sides, sort, aCase) {
  if (!sort) return distanceOf(aCase, sides);
  const [a, b = null] = sides.map((side) => side.mean(run.named.get(sort.name), aCase));
  const change = !isPaired(run) ? (a ?? b) : a === null || b === null ? null : b - a;
  return change === null ? null : ORDERS.get(sort.order)(change);
}
