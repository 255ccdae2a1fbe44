import type { FilePart, OutgoingRequest } from "./types.js";

// A multiple of three, so the pieces' base64 can be joined, and small enough to pass as arguments.
const PIECE_BYTES = 3 * 4096;

export function uuid(): string {
  const hex = Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte, index) => {
    const marked = index === 6 ? (byte & 0x0f) | 0x40 : index === 8 ? (byte & 0x3f) | 0x80 : byte;
    return marked.toString(16).padStart(2, "0");
  });
  return hex.join("").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export function toBase64(bytes: Uint8Array): string {
  const pieces = [];
  for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
    pieces.push(btoa(String.fromCharCode(...bytes.subarray(start, start + PIECE_BYTES))));
  }
  return pieces.join("");
}

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

export function parseJson(text: string | null | undefined): unknown {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
}

/** Encoded once, so that every try sends the same bytes, multipart boundary included. */
export function encodeBody({ json, form, body }: OutgoingRequest): {
  bytes?: Uint8Array;
  contentType?: string;
} {
  if ([json, form, body].filter((given) => given !== undefined).length > 1) {
    throw new TypeError("Give only one of json, form and body.");
  }
  if (json !== undefined) return { bytes: toBytes(JSON.stringify(json)), contentType: "application/json" };
  if (form !== undefined) return encodeForm(form);
  if (body === undefined) return {};
  const contentType = typeof body === "string" ? "text/plain; charset=utf-8" : "application/octet-stream";
  return { bytes: toBytes(body), contentType };
}

function encodeForm(form: NonNullable<OutgoingRequest["form"]>): { bytes: Uint8Array; contentType: string } {
  const boundary = `errata-${uuid()}`;
  const parts = Object.entries(form).flatMap(([name, values]) =>
    [values].flat().flatMap((value) => [`--${boundary}\r\n`, ...encodePart(name, value), "\r\n"]),
  );
  const pieces = [...parts, `--${boundary}--\r\n`].map(toBytes);
  const bytes = new Uint8Array(pieces.reduce((total, piece) => total + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    bytes.set(piece, offset);
    offset += piece.length;
  }
  return { bytes, contentType: `multipart/form-data; boundary=${boundary}` };
}

function encodePart(name: string, value: string | FilePart): (string | Uint8Array)[] {
  const disposition = `Content-Disposition: form-data; name="${escapeField(name)}"`;
  if (typeof value === "string") return [`${disposition}\r\n\r\n`, value];
  const bytes = toBytes(value?.bytes);
  const type = `Content-Type: ${value.contentType.replace(/[\r\n]/g, "")}`;
  return [`${disposition}; filename="${escapeField(value.filename)}"\r\n${type}\r\n\r\n`, bytes];
}

function escapeField(text: string): string {
  return text.replace(/["\r\n]/g, encodeURIComponent);
}

function toBytes(content: string | Uint8Array): Uint8Array {
  if (typeof content === "string") return new TextEncoder().encode(content);
  // A Blob, a FormData or a file's URI would otherwise be saved as an empty body.
  if (!ArrayBuffer.isView(content)) throw new TypeError("Content must be a string or a Uint8Array.");
  return new Uint8Array(content.buffer, content.byteOffset, content.byteLength);
}
