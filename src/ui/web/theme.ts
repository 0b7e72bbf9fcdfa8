const KEY = "theme";

/** Applies the theme that the user chose. Without one, the page follows the system's. */
export function restoreTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(KEY) ?? "";
}

export function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  if (localStorage.getItem(KEY)) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, system === "dark" ? "light" : "dark");
  restoreTheme();
}
