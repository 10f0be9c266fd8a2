// A form's fields shadow its own members, in every world: with <input name="parentNode">, `form.parentNode` is that
// input. So the build renames each use of these members, in our code and our libraries', and they are aliased here.

import names from "./aliases.json";

export function defineAliases(): void {
  for (const { prototype } of [Node, Element, Text, Document, DocumentFragment]) {
    for (const name of names) {
      const member = Object.getOwnPropertyDescriptor(prototype, name);
      if (member) Object.defineProperty(prototype, `$${name}`, member);
    }
  }
}
