// Not a module: it has to run before the first paint, or the page would flash in the other theme.
{
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => (document.documentElement.dataset.theme = localStorage.getItem("theme") ?? (dark.matches ? "dark" : "light"));
  dark.addEventListener("change", apply);
  apply();
}
