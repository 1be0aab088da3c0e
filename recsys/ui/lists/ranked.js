// Users' text only ever becomes text nodes.
const make = (tag, className, ...children) => {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children.filter(Boolean));
  return element;
};

export default function ({ data, parentElement, setTriggerValue }) {
  const every = data.places.flatMap((place) => place.items);
  const namesakes = Map.groupBy(every, ([, name]) => name);
  const item = ([id, name]) => {
    if (!id) return name;
    const isShared = namesakes.get(name).some(([other]) => other !== id);
    // A link, since a button's text cannot flow on from the line before.
    const link = make("a", "", isShared ? `${name} · ${id}` : name);
    Object.assign(link, { href: `?item=${encodeURIComponent(id)}`, title: id });
    link.onclick = (event) => {
      event.preventDefault();
      setTriggerValue("picked", id);
    };
    return link;
  };

  // A card has no column to be headed, so it carries its own labels.
  const isCards = data.look === "cards";
  const label = (text) => isCards && make("span", "label", text);

  const bar = ({ score, figure }) => {
    const fill = make("span", score < 0 ? "below" : "");
    fill.style.width = `${Math.max(2, 100 * Math.abs(score))}%`;
    return make("span", "score", label(data.measure), make("span", "bar", fill), figure && make("span", "figure", figure));
  };

  const row = (place, at) => {
    const { items, hit, change, parts } = place;
    const names = items.flatMap((each, n) => [n && make("span", "joint", ` ${data.joint} `), item(each)]);
    const marks = [hit && make("span", "mark", `✓ ${hit}`), change && make("span", "mark change", change)];
    const reason = make(parts.length ? "button" : "span", "reason", place.reason);
    const line = make("li", hit ? "hit" : "",
      make("span", "rank", place.lead ?? `${at + 1}`),
      make("span", "name", ...names, ...marks),
      make("span", "price", place.price && label("Price "), place.price),
      place.score !== null && bar(place),
      place.reason && reason);
    if (parts.length) {
      const cells = parts.flatMap(([amount, cause]) => [make("dt", "", amount), make("dd", "", cause)]);
      const detail = line.appendChild(make("dl", "", ...cells));
      const unfold = (isOpen) => {
        reason.ariaExpanded = isOpen;
        detail.hidden = !isOpen;
      };
      reason.onclick = () => unfold(detail.hidden);
      unfold(false);
    }
    return line;
  };

  // An unchanged list keeps its focus, its scroll position and what is unfolded.
  const drawn = JSON.stringify(data), old = parentElement.querySelector("ol");
  if (old?.drawn === drawn) return;
  const hadFocus = old?.contains(parentElement.activeElement);
  const has = (test, name) => (data.places.some(test) ? name : "");
  const kinds = [data.look, has((p) => p.score !== null, "scored"), has((p) => p.reason, "reasoned")];
  const list = make("ol", kinds.join(" "), ...data.places.map(row));
  if (!isCards && data.places.some((place) => place.price)) {
    const measure = kinds.includes("scored") && make("span", "", data.measure);
    const headings = make("li", "headings label", make("span", "price", "Price"), measure);
    list.prepend(Object.assign(headings, { ariaHidden: "true" }));
  }
  Object.assign(list, { drawn, ariaLabel: data.title });
  if (data.height) list.style.maxHeight = `${data.height}px`;
  old?.remove();
  parentElement.append(list);
  if (hadFocus) list.querySelector("a")?.focus();
}
