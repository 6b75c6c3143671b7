// What all tabs are made of. All text from the data goes in through textContent.

const lastPart = (path) => path.slice(path.lastIndexOf("/") + 1);

function element(tag, text, parent) {
  const made = parent.appendChild(document.createElement(tag));
  made.textContent = text;
  return made;
}

function part(tag, className, parent, text = "") {
  const made = element(tag, text, parent);
  made.className = className;
  return made;
}

function formatShare(share) {
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
}

function addSwatch(colour, parent) {
  part("i", "swatch", parent).style.background = colour;
}

// Each piece is [share, colour, title].
function addBar(pieces, parent) {
  const bar = part("span", "bar", parent);
  for (const [share, colour, title = ""] of pieces) {
    const piece = element("i", "", bar);
    Object.assign(piece.style, { width: `${100 * Math.min(share, 1)}%`, background: colour });
    piece.title = title;
  }
  return bar;
}
