type MaybePromise<T> = T | Promise<T>;

/** AsyncStorage fits as it is. Saved requests hold users' data, so prefer an encrypted store. */
export interface KeyValueStorage {
  getItem(key: string): MaybePromise<string | null | undefined>;
  setItem(key: string, value: string): MaybePromise<unknown>;
  removeItem(key: string): MaybePromise<unknown>;
  getAllKeys(): MaybePromise<readonly string[]>;
}

export interface NetworkState {
  /** Only `false` stops the client from trying. */
  is_internet_reachable?: boolean | null;
  connection_type?: string;
  cellular_generation?: string | null;
  signal_strength_dbm?: number;
}

export interface DeviceTelemetry {
  platform?: string;
  os_version?: string;
  device_model?: string;
  /** From 0 to 1. */
  battery_level?: number;
  is_charging?: boolean;
  storage_available_mb?: number;
}

export interface ErrorDetails {
  component?: string;
  action?: string;
  local_error_code?: string;
  system_message?: string;
  screen?: string;
  http_status?: number;
  error_code?: string;
}

export interface DirectoryEntry {
  ui_component: string;
  title: string;
  message: string;
  allow_retry: boolean;
}

export interface DirectoryDocument {
  version: string;
  synced_at: string;
  errors: Record<string, DirectoryEntry>;
}

/** What to show for a failure. */
export interface Dialog extends DirectoryEntry {
  error_code: string | null;
}

export interface Session {
  user: string;
  /** Credentials. They are asked for before every try and never saved. */
  headers: Record<string, string>;
}

export interface FilePart {
  bytes: Uint8Array;
  filename: string;
  contentType: string;
}

/** Give at most one of `json`, `form` and `body`. */
export interface OutgoingRequest {
  url: string;
  /** POST unless given. */
  method?: string;
  /** Saved with the request. Credentials belong in `session`. */
  headers?: Record<string, string>;
  json?: unknown;
  form?: Record<string, string | FilePart | (string | FilePart)[]>;
  body?: string | Uint8Array;
  /** The app screen, for the friction metric. */
  screen?: string;
}

export interface Answer {
  status: number;
  text: string;
}

export interface SavedRequest {
  /** The local id, which is also the `Idempotency-Key`. */
  id: string;
  correlationId: string;
  method: string;
  url: string;
  screen?: string;
  createdAt: string;
  status: "Pending_Sync" | "Failed";
  /** The error answer, when `Failed`. `client.describe` turns it into a dialog. */
  answer?: Answer;
}

export type Outcome = { id: string; correlationId: string } & (
  | { status: "Delivered"; answer: Answer }
  | { status: "Failed"; answer: Answer; dialog: Dialog }
  // Has a dialog when it waits for the user to sign in again.
  | { status: "Pending_Sync"; dialog?: Dialog }
);

export interface ClientOptions {
  portalUrl: string;
  /** A key with the `mobile` role. Without one, no mobile logs are sent. */
  mobileKey?: string;
  /** The application's slug, when the portal serves several. */
  app?: string;
  /** The user's language; the application's default if left out. */
  language?: string;
  storage: KeyValueStorage;
  /** Calls the listener now and on every change; returns a function that unsubscribes. */
  connectivity?: (listener: (state: NetworkState) => void) => () => void;
  /** The signed-in user. A saved request is only ever sent as the user who made it. */
  session?: () => MaybePromise<Session | null>;
  /** A copy of the directory shipped in the app, for a first start with no network. */
  fallbackDirectory?: DirectoryDocument;
  /** The UI components that this build can draw. Any other becomes the first of them. */
  components?: readonly [string, ...string[]];
  application?: { name?: string; version?: string; build_number?: string; environment?: string };
  device?: () => MaybePromise<DeviceTelemetry>;
  /** Hears every outcome, including those of requests sent later or after a restart. */
  onOutcome?: (outcome: Outcome) => void;
  /** Hears of background trouble, such as failing storage. The default is `console.warn`. */
  onError?: (error: unknown) => void;
  retryDelaysMs?: readonly number[];
  /** How often held requests are tried while the network looks fine. */
  syncIntervalMs?: number;
  /** The deadline of one try, upload included. */
  timeoutMs?: number;
  fetch?: typeof fetch;
}
