// What someone has chosen or typed, and not yet sent. It outlasts a reload, but not the tab.

/** One value, under a name made of these parts. */
export function kept(...parts) {
  const item = `nearmargin ${parts.join(" ")}`;
  return {
    get: () => JSON.parse(sessionStorage.getItem(item)),
    set: (value) => sessionStorage.setItem(item, JSON.stringify(value)),
  };
}
