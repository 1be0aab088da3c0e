export default function ({ data, parentElement, setTriggerValue }) {
  const drawn = JSON.stringify(data), old = parentElement.querySelector("figure");
  if (old?.drawn === drawn) return;
  const shape = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const figure = Object.assign(document.createElement("figure"), { drawn, ariaLabel: "Graph" });
  const svg = figure.appendChild(shape("svg"));
  for (const [x1, y1, ring, x2, y2, share] of data.lines) {
    const line = svg.appendChild(shape("line"));
    for (const [name, at] of Object.entries({ x1, y1, x2, y2 })) line.setAttribute(name, `${at}%`);
    line.setAttribute("stroke-width", 1 + 5 * share);
    line.classList.add(`ring${ring}`);
  }
  for (const [id, name, x, y, ring] of data.nodes) {
    const node = figure.appendChild(document.createElement("button"));
    Object.assign(node, { textContent: name, title: id, className: `ring${ring}` });
    Object.assign(node.style, { left: `${x}%`, top: `${y}%` });
    node.onclick = () => setTriggerValue("picked", id);
  }
  const hadFocus = old?.contains(parentElement.activeElement);
  old?.remove();
  parentElement.append(figure);
  if (hadFocus) figure.querySelector("button").focus();
}
