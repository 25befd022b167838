//! Decides which of the repository's files a coverage or SARIF report means by a path.

use std::collections::HashMap;

use super::packages;

#[derive(Debug, Default)]
pub struct RepositoryFiles {
    /// Where the checkout is on this machine.
    root: Vec<String>,
    by_name: HashMap<String, Vec<String>>,
    /// The package that a JVM source file declares, as `com/shop/cart`, where it has been read.
    packages: HashMap<String, String>,
}

/// A file that a path may mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Placed<'a> {
    pub path: &'a str,
    /// The leading folders that one of the two paths has and the other lacks.
    pub guessed: usize,
}

impl RepositoryFiles {
    pub fn new(root: &str, paths: impl IntoIterator<Item = String>) -> Self {
        let mut by_name: HashMap<String, Vec<String>> = HashMap::new();
        for path in paths {
            by_name.entry(path.rsplit('/').next().unwrap_or_default().to_owned()).or_default().push(path);
        }
        for namesakes in by_name.values_mut() {
            namesakes.sort_unstable();
            namesakes.dedup();
        }
        Self { root: parts(root).into_iter().map(str::to_owned).collect(), by_name, packages: HashMap::new() }
    }

    /// Reads the packages of the JVM source files that these paths may mean.
    ///
    /// JaCoCo and Kover name a file by its package, and in Kotlin, Scala and Groovy that need not be its folder:
    /// `com/shop/cart/Cart.kt` may be `src/main/kotlin/cart/Cart.kt`. Only the file itself can say.
    pub fn read_packages<'a>(
        &mut self,
        paths: impl IntoIterator<Item = &'a str>,
        read: impl Fn(&str) -> Option<String>,
    ) {
        for path in paths.into_iter().filter(|path| packages::is_jvm_source(path) && !is_absolute(path)) {
            let parts = parts(path);
            let Some(namesakes) = parts.last().and_then(|name| self.by_name.get(*name)) else { continue };
            let tail = format!("/{}", parts.join("/"));
            if matches!(&namesakes[..], [only] if only.ends_with(&tail)) {
                continue;
            }
            for file in namesakes {
                if !self.packages.contains_key(file) {
                    self.packages
                        .extend(read(file).map(|source| (file.clone(), packages::declared_in(&source))));
                }
            }
        }
    }

    /// The one file that `path` means, taken from one of `roots` or as it stands.
    pub fn place(&self, path: &str, roots: &[String]) -> Option<Placed<'_>> {
        let roots = if is_absolute(path) { &[] } else { roots };
        let rooted = roots.iter().flat_map(|root| self.candidates(&format!("{root}/{path}")));
        let mut found: Vec<_> = rooted.collect();
        if found.is_empty() {
            found = self.candidates(path);
        }
        let first = *found.first()?;
        found.iter().all(|other| other.path == first.path).then_some(first)
    }

    fn candidates(&self, path: &str) -> Vec<Placed<'_>> {
        let parts = parts(path);
        let Some(namesakes) = parts.last().and_then(|name| self.by_name.get(*name)) else {
            return Vec::new();
        };
        let ending = |from: usize| {
            let at = namesakes.binary_search(&parts[from..].join("/")).ok()?;
            Some(namesakes[at].as_str())
        };
        let exactly = |from| ending(from).map(|path| Placed { path, guessed: 0 });
        let in_checkout = !self.root.is_empty() && self.root.iter().eq(parts.iter().take(self.root.len()));
        if is_absolute(path) && in_checkout {
            return exactly(self.root.len()).into_iter().collect();
        }
        let (folders, is_relative) = (&parts[..parts.len() - 1], !is_absolute(path));
        let package = folders.join("/");
        let declaring =
            namesakes.iter().filter(|file| is_relative && self.packages.get(*file) == Some(&package));
        let declaring: Vec<_> = declaring.map(|path| Placed { path, guessed: 0 }).collect();
        if let Some(exact) = exactly(0).filter(|exact| declaring.is_empty() || declaring.contains(exact)) {
            return vec![exact];
        }
        if !declaring.is_empty() {
            return declaring;
        }
        // JaCoCo and tools that ran in a subfolder leave out the leading folders.
        let ending_alike = |split: fn(&str) -> Vec<&str>| -> Vec<_> {
            let tail = split(&package);
            let longer = namesakes.iter().filter(|_| is_relative).filter_map(|path| {
                let own = split(path.rsplit_once('/')?.0);
                Some(Placed { path, guessed: own.strip_suffix(&tail[..])?.len() })
            });
            longer.collect()
        };
        let mut longer = ending_alike(|folder| folder.split('/').filter(|part| !part.is_empty()).collect());
        if longer.is_empty() {
            // A tool that names files by package or module turns the folder `shop.cart` into `shop/cart`.
            longer =
                ending_alike(|folder| folder.split(['/', '.']).filter(|part| !part.is_empty()).collect());
        }
        if !longer.is_empty() || parts.contains(&"node_modules") {
            return longer;
        }
        // Another machine's checkout, or a Go module's name, stands in front.
        (1..parts.len())
            .find_map(|from| Some(Placed { path: ending(from)?, guessed: from }))
            .into_iter()
            .collect()
    }
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || path.starts_with("file:") || path.as_bytes().get(1) == Some(&b':')
}

fn parts(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.trim().trim_start_matches("file:").split(['/', '\\']) {
        match part {
            "" | "." | "?" => {}
            ".." => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::RepositoryFiles;

    #[test]
    fn each_tool_s_paths_find_their_file_or_none() {
        let tracked =
            ["util.py", "src/util.py", "lib/util.py", "api/src/main/java/shop/Cart.java", "cart/sum.go"];
        let files = RepositoryFiles::new("/home/ci/shop", tracked.map(str::to_owned));
        for (path, roots, expected) in [
            ("util.py", &[][..], Some("util.py")),
            ("util.py", &["/home/ci/shop/src"], Some("src/util.py")),
            ("util.py", &["/elsewhere/lib"], Some("lib/util.py")),
            ("util.py", &["/ci/src", "/ci/lib"], None),
            ("./src/../lib/util.py", &[], Some("lib/util.py")),
            (r"D:\a\shop\src\util.py", &[], Some("src/util.py")),
            ("file:///home/ci/shop/src/util.py", &[], Some("src/util.py")),
            ("/home/ci/shop/build/util.py", &[], None),
            ("shop/Cart.java", &[], Some("api/src/main/java/shop/Cart.java")),
            ("other/Cart.java", &[], None),
            ("example.test/shop/cart/sum.go", &[], Some("cart/sum.go")),
        ] {
            let roots: Vec<_> = roots.iter().map(|&root: &&str| root.to_owned()).collect();
            assert_eq!(files.place(path, &roots).map(|it| it.path), expected, "{path} {roots:?}");
        }
    }

    #[test]
    fn a_jvm_file_is_found_by_the_package_that_it_declares() {
        let sources = [
            ("app/src/main/kotlin/basket/Util.kt", "@file:JvmName(\"Baskets\")\npackage com.shop.cart\n"),
            ("app/src/main/kotlin/Util.kt", "/*\npackage com.shop.cart\n*/\npackage com.shop // the root\n"),
            ("app/src/main/kotlin/cart/Util.kt", "package org.vendor.`in`.cart;\r\n"),
            ("core/src/main/scala/Tax.scala", "package com.shop\npackage tax\n\npackage object rates {}"),
            ("core/src/main/kotlin/Main.kt", "fun main() {}"),
            ("tool/src/main/kotlin/Main.kt", "package tool"),
        ];
        let cases = [
            ("com/shop/cart/Util.kt", Some(0)),
            ("com/shop/Util.kt", Some(1)),
            ("org/vendor/in/cart/Util.kt", Some(2)),
            ("com/other/cart/Util.kt", None),
            ("com/shop/tax/Tax.scala", Some(3)),
            ("Main.kt", Some(4)),
        ];
        let mut files = RepositoryFiles::new("/shop", sources.map(|(path, _)| path.to_owned()));
        let read =
            |file: &str| sources.iter().find(|(path, _)| *path == file).map(|(_, text)| text.to_string());
        files.read_packages(cases.map(|(path, _)| path), read);
        for (path, expected) in cases {
            assert_eq!(
                files.place(path, &[]).map(|placed| placed.path),
                expected.map(|at| sources[at].0),
                "{path}"
            );
        }
    }

    #[test]
    fn dots_in_a_folder_s_name_may_be_slashes_in_a_report() {
        let tracked = ["src/Shop.Api/Cart.cs", "src/Shop.Web/Cart.cs", "lib/shop/tax/rate.py"];
        let files = RepositoryFiles::new("/shop", tracked.map(str::to_owned));
        for (path, expected) in [("Shop/Api/Cart.cs", 0), ("Shop.Web/Cart.cs", 1), ("shop.tax/rate.py", 2)] {
            assert_eq!(files.place(path, &[]).map(|placed| placed.path), Some(tracked[expected]), "{path}");
        }
    }
}
