//! A list that comes a page at a time.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Client, ForgeError};
use crate::http::Reply;

/// At 100 items a page.
const MAX_PAGES: usize = 1000;

pub struct Pages<'a, T> {
    client: &'a Client,
    path: String,
    first_query: String,
    next_query: Option<String>,
    field: Option<&'static str>,
    fetched: usize,
    items: std::vec::IntoIter<T>,
}

impl<'a, T: DeserializeOwned> Pages<'a, T> {
    pub(super) fn new(client: &'a Client, path: &str) -> Self {
        let (path, query) = match path.split_once('?') {
            Some((path, query)) => (path, format!("{query}&per_page=100")),
            None => (path, "per_page=100".to_owned()),
        };
        Self {
            client,
            path: path.to_owned(),
            next_query: Some(query.clone()),
            first_query: query,
            field: None,
            fetched: 0,
            items: Vec::new().into_iter(),
        }
    }

    /// For pages that are objects, with the items in `field`.
    pub fn within(mut self, field: &'static str) -> Self {
        self.field = Some(field);
        self
    }

    fn fetch(&mut self, query: &str) -> Result<(), ForgeError> {
        if self.fetched == MAX_PAGES {
            return Err(self.client.unusable(&format!("has more than {MAX_PAGES} pages")));
        }
        self.fetched += 1;
        let reply = self.client.read(&format!("{}?{query}", self.path))?;
        let page: Value = self.client.parse(&reply)?;
        let items = self.field.map_or(Some(&page), |field| page.get(field));
        let items =
            items.and_then(|items| items.as_array()?.iter().map(|it| T::deserialize(it).ok()).collect());
        let items: Vec<T> = items.ok_or_else(|| self.client.unusable("is not the list that was expected"))?;
        let next = self.query_after(&reply);
        if next.as_deref() == Some(query) {
            return Err(self.client.unusable("names itself as the next page"));
        }
        (self.items, self.next_query) = (items.into_iter(), next);
        Ok(())
    }

    /// Of a link only the query counts, which holds the page's number or cursor: the host stays ours.
    fn query_after(&self, reply: &Reply) -> Option<String> {
        let numbered = || {
            let page: u64 = reply.header("x-next-page")?.parse().ok()?;
            Some(format!("{}&page={page}", self.first_query))
        };
        reply.header("link").and_then(next_link_query).map(str::to_owned).or_else(numbered)
    }
}

impl<T: DeserializeOwned> Iterator for Pages<'_, T> {
    type Item = Result<T, ForgeError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(item) = self.items.next() {
                return Some(Ok(item));
            }
            let query = self.next_query.take()?;
            if let Err(error) = self.fetch(&query) {
                return Some(Err(error));
            }
        }
    }
}

fn next_link_query(links: &str) -> Option<&str> {
    let mut links = links.split('<').filter_map(|link| link.split_once('>'));
    let (url, _) = links.find(|(_, relation)| relation.contains("rel=\"next\""))?;
    Some(url.split_once('?').map_or("", |(_, query)| query))
}
