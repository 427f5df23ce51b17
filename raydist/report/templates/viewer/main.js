// Keeps the link, the controls, the list and the open case in step.

const SEARCH_DELAY = 150;

async function start() {
  const [section, search, status] = ["cases", "search", "status"].map((id) => document.getElementById(id));
  section.hidden = false;
  const run = await loadRun();
  const detail = new Detail(run, document.getElementById("case"));
  const list = new CaseList(run, document.getElementById("list"), (aCase) => {
    view = { ...view, open: aCase.id };
    history.replaceState(null, "", linkOf(run, view));
    detail.show(view, aCase);
  });
  const copy = document.getElementById("copy");
  let view, typing;

  function show({ keepsControls = false } = {}) {
    const { cases, total } = selected(run, view);
    const redraw = () => fill(document.getElementById("controls"), controls(run, view, change));
    if (!keepsControls) keepingFocus(redraw);
    detail.show(view, list.show(view, cases));
    const some = cases.length < total ? `${figure(cases.length)} of ` : "";
    fill(status, `${some}${figure(total)} ${total === 1 ? "case" : "cases"}`);
    fill(copy, "Copy link");
  }

  /** Typing leaves the controls as they are, or a click that follows it could be lost. */
  function change(parts, options) {
    view = { ...view, open: null, ...parts };
    history.replaceState(null, "", linkOf(run, view));
    show(options);
  }

  function followLink() {
    view = viewOf(run, location.hash);
    search.value = view.words;
    show();
    if (!location.hash.startsWith("#cases")) return;
    section.scrollIntoView();
    list.box.focus({ preventScroll: true });
  }

  addEventListener("hashchange", followLink);
  // A link to the view that is already open changes nothing in the address.
  addEventListener("click", (event) => event.target.closest("a")?.href === location.href && followLink());
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    search.focus();
  });
  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => change({ words: search.value }, { keepsControls: true }), SEARCH_DELAY);
  };
  search.onkeydown = (event) => {
    if (["ArrowDown", "Enter"].includes(event.key) && !event.isComposing) list.box.focus();
  };
  copy.onclick = async () => {
    history.replaceState(null, "", linkOf(run, { ...view, open: list.cases[list.place]?.id }));
    try {
      await navigator.clipboard.writeText(location.href);
      fill(copy, "Copied");
    } catch {
      fill(copy, "Copy it from the address bar");
    }
  };
  followLink();
}

start();
