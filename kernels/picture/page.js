// The page is complete without this script, which only helps to explore it.
"use strict";

// Everything that is about one line of the source has a class `at-FILE-LINE`, and lights up together.
function lineOf(element) {
  const holder = element.closest('[class*="at-"]');
  return holder && [...holder.classList].find((name) => name.startsWith("at-"));
}

document.addEventListener("mouseover", (event) => {
  const line = lineOf(event.target);
  for (const element of document.querySelectorAll(".lit")) element.classList.remove("lit");
  if (line) for (const element of document.getElementsByClassName(line)) element.classList.add("lit");
});

document.addEventListener("click", (event) => {
  const line = lineOf(event.target);
  const drawing = event.target.closest(".drawing.shrunk");
  if (line && !event.target.closest(".line")) {
    document.querySelector(`#source .line.${line}`)?.scrollIntoView({ block: "nearest" });
  } else if (drawing) {
    drawing.classList.toggle("whole");
  }
});

document.addEventListener("change", (event) => {
  document.body.classList.toggle(`without-${event.target.value}`, !event.target.checked);
});

// A graph that has been shrunk to fit can be clicked to see it at its full size.
const sizes = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries)
    target.classList.toggle("shrunk", target.querySelector("svg").width.baseVal.value > contentRect.width);
});
for (const drawing of document.querySelectorAll(".drawing")) sizes.observe(drawing);
