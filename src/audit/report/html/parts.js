// The page's building blocks. Strings only ever become text nodes, never markup.
/* exported element, code, table, batches, firstFew, facts, copyable */

/** `kind` is a tag and its classes, as in "p.note". Absent children are left out. */
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
      else made.setAttribute(name, value);
    }
  }
  made.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return made;
}

function code(text) {
  return element("code", text);
}

/** A table that scrolls sideways, by keyboard too, where the screen is too narrow for it. */
function table(label, headings, body) {
  const head = element(
    "tr",
    headings.map((text) => element("th", { scope: "col" }, text)),
  );
  const region = { role: "region", "aria-label": label, tabindex: 0 };
  return element("div.scroll", region, element("table", element("thead", head), body));
}

/** Draws `items` into `list` a batch at a time, and returns the button that asks for more. */
function batches(list, items, size, draw) {
  const more = element("button.more", { onclick: () => reveal(addBatch()) });
  function addBatch() {
    const from = list.childElementCount;
    const added = items.slice(from, from + size).map((item, index) => draw(item, from + index));
    list.append(...added);
    const left = items.length - list.childElementCount;
    more.textContent = `Show more (${left.toLocaleString("en")} left)`;
    more.hidden = left === 0;
    return added[0];
  }
  function reveal(first) {
    first.tabIndex = -1;
    first.focus();
  }
  list.replaceChildren();
  addBatch();
  return more;
}

/** Names with commas between; all but the first `count` are behind a disclosure. */
function firstFew(names, count) {
  const joined = (some) => some.flatMap((name, index) => [index > 0 && ", ", code(name)]);
  const rest = names.slice(count);
  return [
    ...joined(names.slice(0, count)),
    rest.length > 0 &&
      element("details", element("summary", `and ${rest.length} more`), joined(rest)),
  ];
}

/** Pairs of a name and a value, less those with no value. */
function facts(pairs) {
  const fact = ([name, value]) => element("div", element("dt", name), element("dd", value));
  return element("dl", pairs.filter(([, value]) => value).map(fact));
}

/** A line to paste elsewhere, and a button that copies it. */
function copyable(text) {
  const line = element("pre", text);
  const button = element("button", { onclick: copy, onblur: reset, "aria-live": "polite" }, "Copy");
  function reset() {
    button.textContent = "Copy";
  }
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // A page that a CI server sends over plain HTTP has no clipboard.
      getSelection().selectAllChildren(line);
      button.textContent = "Selected";
    }
  }
  return element("div.copyable", line, button);
}
