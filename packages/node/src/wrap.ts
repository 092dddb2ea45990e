export type Method = (this: never, ...args: never[]) => unknown;

/** Replaces a method with a wrapper around it, if it is there and can be replaced. */
export function wrap<Original extends Method>(owner: object, name: string, wrapper: (original: Original) => Original): void {
  const original: unknown = Reflect.get(owner, name);
  if (typeof original === "function") Reflect.set(owner, name, wrapper(original as Original));
}
