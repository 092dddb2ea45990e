// As much of Redis's protocol as the control commands need.

export type Word = string | number;
export type Reply = string | number | null | Error | Reply[];

export function encode(words: readonly Word[]): string {
  let request = `*${words.length}\r\n`;
  for (const word of words) {
    const text = String(word);
    request += `$${Buffer.byteLength(text)}\r\n${text}\r\n`;
  }
  return request;
}

/** The reply that begins at `start`, and where it ends; nothing if it has not all come. */
export function decode(input: Buffer, start = 0): [Reply, number] | undefined {
  const lineEnd = input.indexOf("\r\n", start);
  if (lineEnd < 0) return undefined;
  const kind = input.toString("latin1", start, start + 1);
  const line = input.toString("utf8", start + 1, lineEnd);
  const size = Number(line);
  let end = lineEnd + 2;
  if (kind === "+") return [line, end];
  if (kind === "-") return [new Error(line), end];
  if (kind === ":") return [size, end];
  if (size < 0) return [null, end];
  if (kind === "$") {
    return input.length < end + size + 2 ? undefined : [input.toString("utf8", end, end + size), end + size + 2];
  }
  const items: Reply[] = [];
  while (items.length < size) {
    const item = decode(input, end);
    if (!item) return undefined;
    items.push(item[0]);
    end = item[1];
  }
  return [items, end];
}

/** A field of a map, which comes as an array of names and values. */
export function fieldOf(map: Reply | undefined, name: string): Reply | undefined {
  return Array.isArray(map) ? map[map.indexOf(name) + 1] : undefined;
}
