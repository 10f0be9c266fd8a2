// Lists come in pages.

export async function gather<Page extends { nextPageToken: string }, Item>(
  call: (paging: { pageSize: number; pageToken: string }) => Promise<Page>,
  items: (page: Page) => Item[],
): Promise<Item[]> {
  const found: Item[] = [];
  let pageToken = "";
  do {
    const page = await call({ pageSize: 1000, pageToken });
    found.push(...items(page));
    pageToken = page.nextPageToken;
  } while (pageToken);
  return found;
}
