// The live tail and the keys. Every page works without them.

const TAIL_EVERY_MS = 1000;
const PATIENCE_MS = 3000;
const MOST_ROWS = 1000;

/** The button stays pressed across a search, a reload or a shared link, by `#live` in the address. */
function offerLiveTail(button, results) {
  const form = button.form;
  const query = () => new URLSearchParams(new FormData(form)).toString();
  const searched = query();
  const isLive = () => button.ariaPressed === "true";

  function show(state) {
    button.textContent = state;
    button.classList.toggle("stalled", state !== "Live");
  }

  function add(rows) {
    const body = results.querySelector("tbody");
    for (const row of rows) row.classList.add("fresh");
    body.prepend(...rows);
    results.hidden = false;
    for (const outdated of document.querySelectorAll(".empty, .paging .muted")) outdated.remove();
    if (body.rows.length <= MOST_ROWS) return;
    while (body.rows.length > MOST_ROWS) body.deleteRow(-1);
    document.querySelector(".paging")?.remove();
    document.getElementById("trimmed").hidden = false;
  }

  /** Gives what the button should say. */
  async function takeNewer() {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const response = await fetch(results.dataset.tail, { signal });
    if (response.status === 401) return "Signed out";
    if (!response.ok) return "Reconnecting";
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const newer = page.getElementById("results");
    const rows = [...newer.querySelectorAll("tbody tr")];
    results.dataset.tail = newer.dataset.tail;
    if (rows.length > 0) add(rows);
    return "Live";
  }

  async function follow() {
    const state = isLive() && !document.hidden && (await takeNewer().catch(() => "Reconnecting"));
    show((isLive() && state) || "Live");
    setTimeout(follow, TAIL_EVERY_MS);
  }

  function press(isPressed) {
    const hash = isPressed ? "#live" : "";
    button.ariaPressed = String(isPressed);
    form.action = location.pathname + hash;
    history.replaceState(null, "", location.pathname + location.search + hash);
  }

  button.hidden = false;
  press(location.hash === "#live");
  button.addEventListener("click", () => {
    press(!isLive());
    if (isLive() && query() !== searched) form.requestSubmit();
  });
  follow();
}

function moveAmongRows(by) {
  const rows = [...document.querySelectorAll("main :is(tbody tr, .concerns li):has(a)")];
  const current = rows.findIndex((row) => row.contains(document.activeElement));
  rows[Math.max(current + by, 0)]?.querySelector("a").focus();
}

const KEYS = new Map([
  ["/", () => document.querySelector(".filters input:not([type=hidden])")?.select()],
  ["j", () => moveAmongRows(1)],
  ["k", () => moveAmongRows(-1)],
]);

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, textarea, select");
  if (isTyping && event.key === "Escape") event.target.blur();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !KEYS.has(event.key)) return;
  event.preventDefault();
  KEYS.get(event.key)();
});

const live = document.getElementById("live");
if (live) offerLiveTail(live, document.getElementById("results"));
