"use strict";
// Puts the chosen segment's view on the page, before the other scripts read it. Choosing another loads the page again.

const segmentPicker = document.getElementById("segment");
if (segmentPicker) {
  // A window keeps its name across a reload, also in a notebook's frame, which has no address or storage of its own.
  const chosen = [...segmentPicker.options].findIndex((option) => `segment ${option.text}` === window.name);
  segmentPicker.selectedIndex = Math.max(chosen, 0);
  const view = document.querySelectorAll("template")[segmentPicker.selectedIndex];
  view.replaceWith(view.content);
  if (chosen >= 0) segmentPicker.focus();
  segmentPicker.addEventListener("change", () => {
    window.name = `segment ${segmentPicker.selectedOptions[0].text}`;
    location.reload();
  });
}
