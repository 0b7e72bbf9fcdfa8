import { render } from "preact";
import { messageOf } from "../../contract/refusal.ts";
import { App } from "./app.tsx";
import { Link } from "./link.ts";
import { signIn, ticketInUrl } from "./sign-in.ts";
import { restoreTheme } from "./theme.ts";

restoreTheme();
// Opening a new sign-in link in this tab changes only the fragment, which does not reload the page by itself.
addEventListener("hashchange", () => ticketInUrl() && location.reload());

try {
  render(<App link={new Link(await signIn())} />, document.body);
} catch (error) {
  render(
    <main class="gate">
      <img src="/assets/icon.svg" alt="" width={48} height={48} />
      <h1>Sign in from your terminal</h1>
      <p>{messageOf(error).replaceAll("`", "")}</p>
      <pre>unwedge open</pre>
    </main>,
    document.body,
  );
}
