// Light or dark: the system's choice, until the button overrides it.

const KEY = "blocktimer-theme";

export function setUpTheme(button) {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const other = () =>
    (root.dataset.theme ?? (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark";
  const label = () => (button.textContent = other() === "dark" ? "Dark theme" : "Light theme");

  const saved = withStorage((storage) => storage.getItem(KEY));
  if (saved) root.dataset.theme = saved;
  label();
  system.addEventListener("change", label);
  button.addEventListener("click", () => {
    root.dataset.theme = other();
    withStorage((storage) => storage.setItem(KEY, root.dataset.theme));
    label();
  });
}

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // The browser blocks storage, so the choice lasts until a reload.
  }
}
