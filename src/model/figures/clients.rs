//! The figures of each client. Only runs of one version are set side by side, since the version matters too.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{SideBySide, Tally, VersionFigures};

/// Stands for the runs whose client has not said its name.
const UNKNOWN: &str = "(unknown)";

/// Its JSON is public.
#[derive(Serialize, Deserialize)]
pub struct ByClient {
    /// Within a version, the client with the most runs comes first.
    pub rows: Vec<ClientFigures>,
    /// Each other client of a version, against that first one.
    pub comparisons: Vec<ClientComparison>,
}

#[derive(Serialize, Deserialize)]
pub struct ClientFigures {
    pub client: String,
    #[serde(flatten)]
    pub figures: VersionFigures,
}

#[derive(Serialize, Deserialize)]
pub struct ClientComparison {
    pub version: String,
    #[serde(flatten)]
    pub comparison: SideBySide,
}

impl ByClient {
    /// `clients` are the sums of the [clients' buckets](super::Bucket::subject_of_clients).
    pub fn of(mut versions: BTreeMap<String, Tally>, clients: BTreeMap<String, Tally>, now: i64) -> Self {
        let row = |version: &str, client: &str, sum: &Tally| ClientFigures {
            client: client.to_owned(),
            figures: VersionFigures::of(version.to_owned(), sum, now),
        };
        let mut rows = Vec::new();
        for ((version, client), sum) in clients.iter().filter_map(|(key, sum)| Some((key.rsplit_once(' ')?, sum))) {
            versions.get_mut(version).into_iter().for_each(|rest| rest.take_away(sum));
            rows.push(row(version, client, sum));
        }
        rows.sort_by_key(|row| Reverse(row.figures.runs));
        let mut comparisons = Vec::new();
        for version in versions.keys() {
            let named = |row: &ClientFigures| VersionFigures { version: row.client.clone(), ..row.figures.clone() };
            let mut own = rows.iter().filter(|row| row.figures.version == *version).map(named);
            if let Some(first) = own.next() {
                let against_first =
                    |other| ClientComparison { version: version.clone(), comparison: SideBySide::of(&first, &other) };
                comparisons.extend(own.map(against_first));
            }
        }
        rows.extend(
            versions.iter().filter(|(_, rest)| rest.runs > 0).map(|(version, rest)| row(version, UNKNOWN, rest)),
        );
        Self { rows, comparisons }
    }

    /// Only these versions, in their order.
    pub fn of_versions(mut self, versions: &[VersionFigures]) -> Self {
        let position = |version: &String| versions.iter().position(|it| it.version == *version);
        self.rows.retain(|row| position(&row.figures.version).is_some());
        self.rows.sort_by_key(|row| position(&row.figures.version));
        self.comparisons.retain(|it| position(&it.version).is_some());
        self.comparisons.sort_by_key(|it| position(&it.version));
        self
    }
}
