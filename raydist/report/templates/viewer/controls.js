// The controls above the list. Each one calls `change` with the parts of the view that it sets.

const MOST_VALUES = 500;

function controls(run, view, change) {
  const add = () => {
    change({ filters: [...view.filters, newFilter(run, run.fields[0])] });
    document.getElementById(`field-${view.filters.length}`).focus();
  };
  return [
    element(
      "div",
      { className: "controls" },
      run.models.length > 2 && modelChoices(run, view, change),
      run.topics.length > 0 && topicChoices(run, view, change),
      sortChoices(run, view, change),
      run.fields.length > 0 && button({ id: "add-filter" }, "Add a filter", add),
    ),
    view.filters.map((_, at) => filterRow(run, view, at, change)),
  ];
}

function labelled(title, ...inner) {
  return element("label", {}, element("span", {}, title), inner);
}

function modelChoices(run, view, change) {
  const options = run.models.map((label) => [label, label]);
  return view.pair.map((chosen, at) => {
    const pick = (label) =>
      change({ pair: label === view.pair[1 - at] ? view.pair.toReversed() : view.pair.with(at, label) });
    return labelled(at ? "against" : "Compare", choice({ id: `model-${at}` }, options, chosen, pick));
  });
}

function topicChoices(run, view, change) {
  const depth = (topic) => (topic.parent === null ? 0 : 1 + depth(run.topics[topic.parent]));
  run.topicOptions ??= run.topics
    .toSorted((a, b) => a.place - b.place || a.title.localeCompare(b.title))
    .map((topic) => [topic.id, "\u2003".repeat(depth(topic)) + topic.title]);
  return (view.topics.length ? view.topics : [""]).map((chosen, at, all) => {
    const unknown = chosen && !run.topics.some(({ id }) => id === chosen) ? [[chosen, chosen]] : [];
    const options = [["", "All"], ...unknown, ...run.topicOptions];
    const pick = (id) => change({ topics: all.with(at, id).filter(Boolean) });
    return labelled(at ? "and" : "Topic", choice({ id: `topic-${at}` }, options, chosen, pick));
  });
}

function fieldOptions(fields) {
  const options = (isTrait) => fields.filter((f) => !f.isTrait !== isTrait).map((f) => [f.name, f.title]);
  return [["Traits and scores", options(true)], ["Columns", options(false)]];
}

function sortChoices(run, view, change) {
  const usual = usualSort(run, sidesOf(run, view.pair));
  const sort = view.sort ?? usual;
  const fields = fieldOptions(run.fields.filter((field) => field.kind !== "text"));
  const options = [...(usual ? [] : [["", "Distance"]]), ...fields];
  const orders = isPaired(run)
    ? [["drop", "largest drop first"], ["rise", "largest rise first"], ["gap", "largest change first"]]
    : [["drop", "lowest first"], ["rise", "highest first"]];
  const pickField = (name) => change({ sort: name ? { order: sort?.order ?? "drop", name } : null });
  const pickOrder = (order) => change({ sort: { ...sort, order } });
  return [
    labelled("Sort by", choice({ id: "sort" }, options, sort?.name ?? "", pickField)),
    sort && choice({ id: "order", ariaLabel: "Order" }, orders, sort.order, pickOrder),
  ];
}

/** The relations that suit a field, each with its words. */
function relationsOf(run, field, [a, b]) {
  const more = run.hasSamples ? "more often" : "only";
  const lists = {
    flag: {
      moves: [["rose", `${more} in ${b}`], ["fell", `${more} in ${a}`]],
      sides: [["first", `in ${a}`], ["second", `in ${b}`]],
      any: [["either", b ? "in either" : "yes"], ["neither", b ? "in neither" : "no"]],
    },
    number: {
      moves: [["rose", `higher for ${b}`], ["fell", `lower for ${b}`]],
      sides: [["first", `above 0 for ${a}`], ["second", `above 0 for ${b}`]],
      any: [["min", "is at least"], ["max", "is at most"], ["either", "is above 0"]],
    },
    text: {
      moves: [],
      sides: [["first", `for ${a} is`], ["second", `for ${b} is`]],
      any: [["either", "is"], ["neither", "is not"]],
    },
  }[field.kind];
  const moves = isPaired(run) ? [...lists.moves, ["differs", "differs between the two"]] : [];
  const sides = b ? lists.sides : [];
  return field.isTrait ? [...moves, ...sides, ...lists.any] : [...lists.any, ...sides, ...moves];
}

/** A text column's commonest values. The search finds the others. */
function commonValues(field) {
  const counts = new Map();
  for (const value of field.values) if (value !== null) counts.set(value, 1 + (counts.get(value) ?? 0));
  return [...counts].sort(([, a], [, b]) => b - a).slice(0, MOST_VALUES).map(([value]) => value);
}

function newFilter(run, field) {
  const [[relation]] = relationsOf(run, field, run.pair);
  return { name: field.name, relation, value: field.kind === "text" ? commonValues(field)[0] : "" };
}

function filterRow(run, view, at, change) {
  const filter = view.filters[at];
  const field = run.named.get(filter.name);
  const set = (parts) => change({ filters: view.filters.with(at, { ...filter, ...parts }) });
  const remove = button({ ariaLabel: "Remove this filter" }, "Remove", () => {
    change({ filters: view.filters.toSpliced(at, 1) });
    document.getElementById("add-filter")?.focus();
  });
  const row = (...inner) => element("div", { className: "controls filter" }, inner, remove);
  if (!field) return row(element("span", {}, `No case here differs from the others in “${filter.name}”.`));
  const pickField = (name) => set(newFilter(run, run.named.get(name)));
  const relations = relationsOf(run, field, view.pair);
  const relation = { id: `relation-${at}`, ariaLabel: "Condition" };
  return row(
    labelled("Filter", choice({ id: `field-${at}` }, fieldOptions(run.fields), filter.name, pickField)),
    choice(relation, relations, filter.relation, (chosen) => set({ relation: chosen })),
    valueControl(field, filter, { id: `value-${at}`, ariaLabel: "Value" }, change),
  );
}

function valueControl(field, filter, properties, change) {
  const { relation, value } = filter;
  const pick = (chosen) => {
    filter.value = chosen;
    change({}, { keepsControls: true });
  };
  if (field.kind === "text" && relation !== "differs") {
    const values = [...new Set([...commonValues(field), value])].sort();
    return choice(properties, values.map((each) => [each, written(field, each)]), value, pick);
  }
  const number = { ...properties, type: "number", step: "any", value };
  const oninput = (event) => pick(event.target.value);
  return ["min", "max"].includes(relation) && element("input", { ...number, oninput });
}
