import { parseJson } from "./encoding.js";
import { errorCodeOf, exchange } from "./http.js";
import type { Answer, ClientOptions, Dialog, DirectoryDocument, DirectoryEntry } from "./types.js";

const TIMEOUT_MS = 5_000;
const COMPONENTS = [
  "ModalAlert",
  "ModalWarning",
  "ModalConfirmation",
  "ToastNotification",
  "Banner",
  "LoginRedirect",
] as const;

const LAST_RESORT = {
  ru: {
    failed: { title: "Что-то пошло не так", message: "Не удалось выполнить действие. Попробуйте ещё раз." },
    signIn: { title: "Нужно войти", message: "Войдите в аккаунт, чтобы продолжить." },
  },
  en: {
    failed: { title: "Something went wrong", message: "That did not go through. Please try again." },
    signIn: { title: "Please sign in", message: "Sign in to your account to continue." },
  },
};

interface Copy {
  etag: string | null;
  document: DirectoryDocument;
}

/** The published error directory: the portal's copy, else the cached one, else the bundled one. */
export class Directory {
  private copy: Copy | undefined;
  private refreshing: Promise<void> | undefined;
  private readonly storageKey: string;
  /** True until a refresh has reached the portal. */
  stale = true;

  constructor(
    private readonly options: ClientOptions,
    private readonly onError: (error: unknown) => void,
  ) {
    this.storageKey = `errata.directory.${options.app ?? ""}.${options.language ?? ""}`;
  }

  async loadCached(): Promise<void> {
    const cached = parseJson(await this.options.storage.getItem(this.storageKey)) as Copy | undefined;
    if (isDocument(cached?.document)) this.copy ??= cached;
  }

  /** Never rejects: on any failure the copy in hand stays. */
  refresh(): Promise<void> {
    this.refreshing ??= this.download()
      .catch(this.onError)
      .finally(() => {
        this.refreshing = undefined;
      });
    return this.refreshing;
  }

  /** Waits for a refresh under way, so that the first failure after a start gets the published text. */
  async describeFresh(answer: Answer): Promise<Dialog> {
    await this.refreshing;
    return this.describe(answer);
  }

  describe(answer: Answer): Dialog {
    const code = errorCodeOf(answer);
    const signIn = answer.status === 401;
    const texts = LAST_RESORT[/^(ru|$)/i.test(this.options.language ?? "") ? "ru" : "en"];
    const entry =
      this.entry(code) ??
      this.entry(signIn ? "ERR-401" : "ERR-999") ??
      (signIn
        ? { ...texts.signIn, ui_component: "LoginRedirect", allow_retry: false }
        : { ...texts.failed, ui_component: "ModalAlert", allow_retry: true });
    const drawable: readonly [string, ...string[]] = this.options.components ?? COMPONENTS;
    return {
      error_code: code,
      ui_component: drawable.includes(entry.ui_component) ? entry.ui_component : drawable[0],
      title: entry.title,
      message: entry.message,
      allow_retry: entry.allow_retry === true,
    };
  }

  private entry(code: string | null): DirectoryEntry | undefined {
    if (code === null) return undefined;
    const documents = [this.copy?.document, this.options.fallbackDirectory].filter(isDocument);
    // An app update can bring a bundled copy that is newer than the cache.
    if (this.stale) documents.sort((a, b) => Date.parse(b.synced_at) - Date.parse(a.synced_at));
    return documents
      .map((document) => document.errors[code])
      .find((entry) => typeof entry?.title === "string" && typeof entry.message === "string");
  }

  private async download(): Promise<void> {
    const { portalUrl, app, language, storage } = this.options;
    const query = Object.entries({ app, lang: language })
      .flatMap(([name, value]) => (value ? [`${name}=${encodeURIComponent(value)}`] : []))
      .join("&");
    const url = `${portalUrl}/api/v1/auth/error-directory${query && `?${query}`}`;
    const headers: Record<string, string> = this.copy?.etag ? { "If-None-Match": this.copy.etag } : {};
    this.stale = true;
    const reply = await exchange(this.options.fetch, url, { headers }, TIMEOUT_MS).catch(() => undefined);
    if (!reply) return;
    if (reply.status === 304) {
      this.stale = false;
      return;
    }
    const document = parseJson(reply.text);
    if (reply.status !== 200 || !isDocument(document)) {
      throw new Error(`${url} answered ${reply.status}, and not with an error directory.`);
    }
    this.copy = { etag: reply.headers.get("ETag"), document };
    this.stale = false;
    await storage.setItem(this.storageKey, JSON.stringify(this.copy));
  }
}

function isDocument(value: unknown): value is DirectoryDocument {
  const document = value as Partial<DirectoryDocument> | null | undefined;
  return typeof document?.version === "string" && typeof document.errors === "object" && !!document.errors;
}
