import { dirname } from "node:path";
import { parquetMetadata, parquetReadObjects } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { messageOf, UsageError } from "../../base/errors.js";
import { ValueCount } from "./value-count.js";
import { type Place, Value } from "./value.js";

async function rowsOf(path: string, bytes: Buffer, maxBytes: number): Promise<unknown[]> {
  const file = new Uint8Array(bytes).buffer;
  const metadata = parquetMetadata(file);
  const columns = metadata.row_groups.flatMap((group) => group.columns);
  // A few bytes can stand for any number of values.
  new ValueCount(path).add(columns.reduce((sum, { meta_data }) => sum + Number(meta_data?.num_values ?? 0), 0));
  const size = columns.reduce((sum, { meta_data }) => sum + Number(meta_data?.total_uncompressed_size ?? 0), 0);
  if (size > maxBytes) throw new Error(`unpacked, it is over ${maxBytes / 2 ** 20} MiB`);
  return parquetReadObjects({ file, metadata, compressors });
}

/** A list of mappings. A row's number stands in for its line. */
export async function parseParquet(path: string, bytes: Buffer, maxBytes: number): Promise<Value> {
  const rows = await rowsOf(path, bytes, maxBytes).catch((error: unknown) => {
    if (error instanceof UsageError) throw error;
    throw new UsageError(`${path}:1: cannot be read as Parquet: ${messageOf(error)}. Is the download complete?`);
  });
  const placeOf = (row: number): Place => ({ origin: `${path}:${row}`, folder: dirname(path) });
  return new Value(
    rows.map((row, index) => valueOf(row, placeOf(index + 1))),
    placeOf(1),
  );
}

function valueOf(data: unknown, place: Place): Value {
  if (typeof data === "bigint") return new Value(Number(data), place, String(data));
  if (data instanceof Date) return new Value(data.toISOString().replace("T00:00:00.000Z", ""), place);
  if (data instanceof Uint8Array || Number.isNaN(data)) return new Value(null, place);
  if (Array.isArray(data))
    return new Value(
      data.map((item) => valueOf(item, place)),
      place,
    );
  if (typeof data !== "object" || data === null) return Value.of(data, place);
  return new Value(new Map(Object.entries(data).map(([key, item]) => [key, valueOf(item, place)])), place);
}
