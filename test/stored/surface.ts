// All that a program can depend on, as a sorted list of lines.
import { readFileSync } from "node:fs";
import { join } from "node:path";

function commandLines(command: any, path = ""): string[] {
  const names = [command.name(), ...command.aliases()].map((name) => `${path}${name}`);
  const flags = command.options.flatMap(({ long, short }: any) => [long, short].filter(Boolean));
  const own = [...flags, ...command.registeredArguments.map((_: unknown, at: number) => `argument ${at + 1}`)];
  return [
    ...names.map((name) => `command ${name}`),
    ...own.map((part) => `command ${names[0]}: ${part}`),
    ...command.commands.flatMap((child: any) => commandLines(child, `${names[0]} `)),
  ];
}

/** Each field and each value of an enum. A named schema is listed once, under its name. */
function schemaLines(schema: any, path: string): string[] {
  if (!schema) return [];
  const alternatives = [schema.allOf, schema.anyOf, schema.oneOf, schema.items].flat();
  return [
    ...(schema.enum ?? []).map((value: unknown) => `${path} = ${value}`),
    ...alternatives.flatMap((part) => schemaLines(part, path)),
    ...Object.entries(schema.properties ?? {}).flatMap(([name, part]) => [
      `${path}.${name}`,
      ...schemaLines(part, `${path}.${name}`),
    ]),
  ];
}

function routeLines({ paths, components }: any): string[] {
  const bodyOf = (holder: any) => {
    const schema = holder?.content?.["application/json"]?.schema;
    return components.schemas[schema?.$ref?.split("/").at(-1)] ?? schema;
  };
  const operations = Object.entries<any>(paths).flatMap(([path, methods]) =>
    Object.entries<any>(methods).flatMap(([method, { operationId, parameters = [], requestBody, responses }]) => {
      const route = `route ${method.toUpperCase()} ${path}`;
      return [
        `${route} is ${operationId}`,
        ...parameters.map(({ name }: any) => `${route} takes ${name}`),
        ...schemaLines(bodyOf(requestBody), `${route} body`),
        ...Object.entries(responses)
          .filter(([status]) => status.startsWith("2"))
          .flatMap(([status, it]) => [`${route} ${status}`, ...schemaLines(bodyOf(it), `${route} ${status}`)]),
      ];
    }),
  );
  return [
    ...operations,
    ...Object.entries(components.schemas).flatMap(([name, it]) => schemaLines(it, `schema ${name}`)),
  ];
}

/** Types leave nothing at run time, so the names are read from the entry points' text. */
function exportLines(checkout: string): string[] {
  return ["browser", "index"].flatMap((entry) => {
    const lists = readFileSync(join(checkout, `src/client/${entry}.ts`), "utf8").matchAll(
      /^export (?:type )?{(.*?)}/gms,
    );
    return [...lists].flatMap(([, list]) => list!.match(/\w+(?=\s*(,|$))/g)!.map((name) => `export ${entry} ${name}`));
  });
}

export async function surfaceOf(checkout: string): Promise<string[]> {
  const { createProgram } = await import(join(checkout, "src/cli/grammar/program.ts"));
  const openApi = JSON.parse(readFileSync(join(checkout, "docs/openapi.json"), "utf8"));
  return [...new Set([...commandLines(createProgram()), ...routeLines(openApi), ...exportLines(checkout)])].sort();
}
