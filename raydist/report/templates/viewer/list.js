// The list of cases. Only the rows in sight exist, so it is as quick with 25,000 as with ten.

const ROWS_OUT_OF_SIGHT = 8;
const OPENING = 30;

/** A title for each case: its question, less an opening that would make many rows look alike. */
function titlesOf(cases) {
  const titles = new Map();
  for (const alike of Map.groupBy(cases, (aCase) => aCase.question?.slice(0, OPENING)).values()) {
    let shared = alike.length < Math.max(10, cases.length / 10) ? "" : (alike[0].question ?? "");
    for (const { question = "" } of alike) {
      while (!question.startsWith(shared)) shared = shared.slice(0, Math.max(0, shared.lastIndexOf(" ")));
    }
    for (const aCase of alike) {
      const own = aCase.question?.slice(shared.length, shared.length + 200);
      titles.set(aCase, shared && own ? `…${own}` : (aCase.question ?? aCase.id).slice(0, 200));
    }
  }
  return titles;
}

class CaseList {
  cases = [];
  place = 0;

  /** `onOpen` gets the case that the reader chose. */
  constructor(run, box, onOpen) {
    Object.assign(this, { run, box, onOpen, rows: element("div", { role: "presentation" }) });
    this.titles = titlesOf(run.cases);
    box.append(this.rows);
    box.addEventListener("scroll", () => this.#draw());
    box.addEventListener("keydown", (event) => this.#onKey(event));
    new ResizeObserver(() => this.#draw()).observe(box);
  }

  /** List the cases, and return the one that is open: the view's own, or else the first. */
  show(view, cases) {
    this.cases = cases;
    this.sides = sidesOf(this.run, view.pair);
    this.field = this.run.named.get((view.sort ?? usualSort(this.run, this.sides))?.name);
    this.field ??= followedField(this.run, view);
    this.rows.style.height = `calc(${cases.length} * var(--row))`;
    this.#moveTo(cases.findIndex((aCase) => aCase.id === view.open));
    return cases[this.place];
  }

  get #rowHeight() {
    return this.rows.getBoundingClientRect().height / this.cases.length || 1;
  }

  #moveTo(place) {
    this.place = Math.max(0, Math.min(place, this.cases.length - 1));
    const [top, { scrollTop, clientHeight }] = [this.place * this.#rowHeight, this.box];
    this.box.scrollTop = Math.min(top, Math.max(scrollTop, top + this.#rowHeight - clientHeight));
    this.#draw();
  }

  #open(place) {
    this.#moveTo(place);
    if (this.cases.length) this.onOpen(this.cases[this.place]);
  }

  #onKey(event) {
    const page = Math.floor(this.box.clientHeight / this.#rowHeight);
    const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: 1e9, Home: -1e9 };
    if (event.key in moves && !event.altKey && !event.metaKey) {
      event.preventDefault();
      this.#open(this.place + moves[event.key]);
    }
  }

  #draw() {
    const [height, { scrollTop, clientHeight }] = [this.#rowHeight, this.box];
    const first = Math.max(0, Math.floor(scrollTop / height) - ROWS_OUT_OF_SIGHT);
    const end = Math.ceil((scrollTop + clientHeight) / height) + ROWS_OUT_OF_SIGHT;
    fill(this.rows, this.cases.slice(first, end).map((aCase, at) => this.#row(aCase, first + at)));
    this.box.setAttribute("aria-activedescendant", `row-${this.place}`);
  }

  #row(aCase, place) {
    const distance = distanceOf(aCase, this.sides);
    const topics = narrowestTopics(this.run, aCase).map((topic) => topic.title);
    const whose = this.run.isSplit && this.run.models[aCase.answers[0]?.model];
    const means = this.field ? this.sides.map((side) => side.mean(this.field, aCase)) : [];
    const values = means.filter((mean) => mean !== null || isPaired(this.run));
    const isShare = this.run.hasSamples && this.field?.kind === "flag";
    const said = (mean) => (isShare && mean !== null ? `${Math.round(100 * mean)}%` : written(this.field, mean));
    const figures = [values.map(said).join(" → "), distance?.toFixed(2)];
    const row = element(
      "div",
      {
        id: `row-${place}`,
        role: "option",
        ariaSelected: `${place === this.place}`,
        ariaPosInSet: place + 1,
        ariaSetSize: this.cases.length,
        onclick: () => this.#open(place),
      },
      element("span", { className: "asked", dir: "auto" }, this.titles.get(aCase)),
      element("span", {}, [whose, topics.join(" + ")].filter(Boolean).join(" · ")),
      element("span", { className: "number" }, figures.filter(Boolean).join(" · ")),
    );
    row.style.top = `calc(${place} * var(--row))`;
    return row;
  }
}
