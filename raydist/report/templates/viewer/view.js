// A view: which cases are listed, in what order, and which is open. All of it is in the link.
//
//     #cases?a=LABEL&b=LABEL&topic=ID&RELATION:FIELD=VALUE&sort=ORDER:FIELD&q=WORDS&case=ID
//
// `views.py` writes such links for the changes, rules and topics on the page.

const CASES_LINK = "#cases?";

function viewOf(run, link) {
  const given = new URLSearchParams(link.startsWith(CASES_LINK) ? link.slice(CASES_LINK.length) : "");
  const parted = (text) => text.match(/^([^:]*):?(.*)$/s).slice(1);
  const named = [given.get("a"), given.get("b")].filter((label) => run.models.includes(label));
  // A link to topics that were tested together joins their ids.
  const topics = (id) => (run.topics.some((topic) => topic.id === id) ? id : id.split(" + "));
  const [order, by] = parted(given.get("sort") ?? "");
  return {
    pair: [...new Set([...named, ...run.pair])].slice(0, 2),
    topics: given.getAll("topic").flatMap(topics),
    filters: [...given].flatMap(([key, value]) => {
      const [relation, name] = parted(key);
      return name && RELATIONS.has(relation) ? [{ relation, name, value }] : [];
    }),
    sort: ORDERS.has(order) && run.named.has(by) ? { order, name: by } : null,
    words: given.get("q") ?? "",
    open: given.get("case"),
  };
}

function linkOf(run, view) {
  const isUsualPair = view.pair.every((label, at) => label === run.pair[at]);
  const fields = [
    ...(isUsualPair ? [] : view.pair.map((label, at) => ["ab"[at], label])),
    ...view.topics.map((id) => ["topic", id]),
    ...view.filters.map(({ relation, name, value }) => [`${relation}:${name}`, value]),
    view.sort && ["sort", `${view.sort.order}:${view.sort.name}`],
    view.words && ["q", view.words],
    view.open && ["case", view.open],
  ];
  return CASES_LINK + String(new URLSearchParams(fields.filter(Boolean))).replaceAll("%3A", ":");
}

/** The field that the reader is following. The list gives its values, and the answers mark it. */
function followedField(run, view) {
  const names = [view.sort?.name, ...view.filters.map((filter) => filter.name)];
  return names.map((name) => run.named.get(name)).find((field) => field?.isTrait) ?? null;
}
