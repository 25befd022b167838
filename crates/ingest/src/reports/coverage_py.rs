//! coverage.py's JSON report.

use super::collector::Collector;
use super::json::{JsonReader, Place, ROOT, Route};
use super::json_value::Json;
use super::text;

#[derive(Default)]
pub struct CoveragePy {
    path: String,
}

impl JsonReader for CoveragePy {
    fn route(&mut self, parent: Place, key: &str) -> Route {
        match (parent, key) {
            (ROOT, "files") => Route::Enter("files"),
            ("files", path) => {
                self.path = text::bounded(path);
                Route::Take("file")
            }
            _ => Route::Skip,
        }
    }

    fn take(&mut self, _: Place, file: Json, out: &mut Collector) {
        out.lines.select(&self.path);
        for (list, hits) in [("executed_lines", 1.0), ("missing_lines", 0.0)] {
            file[list]
                .items()
                .iter()
                .filter_map(Json::position)
                .for_each(|line| out.lines.hit(line, Some(hits)));
        }
        // `executed_lines` also holds docstrings and excluded lines, which are not statements.
        let summary = &file["summary"];
        if let Some((total, covered)) =
            summary["num_statements"].count().zip(summary["covered_lines"].count())
        {
            out.lines.summarise(total, covered);
        }
    }

    fn unused(&self) -> &'static [&'static str] {
        &["functions", "classes", "contexts", "executed_branches", "missing_branches"]
    }
}
