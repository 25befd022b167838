//! Which forge's CODEOWNERS rules apply.

use crate::repository::Repository;
use crate::support::{Ran, Sandbox};

const LOG: &str = "apps/shop/src/cart.c:1:5: error: 'discount' undeclared (first use in this function)\n";
/// The second rule reaches into `apps/shop` only on GitLab.
const RULES: &str = "* @github\nsrc/cart.c @gitlab\n";

fn owner(files: &[(&str, &str)], origin: &str, variable: &str) -> String {
    let sandbox = Sandbox::new();
    let repository = Repository::init(sandbox.write("job.log", LOG), "shop", &[]);
    for (path, text) in files {
        repository.write(path, text);
    }
    repository.write("apps/shop/src/cart.c", "int discount;\n").commit("Start");
    repository.git(&["remote", "add", "origin", origin]);
    let mut command = repository.hound(&["--format", "json"]);
    command.env(variable, "true");
    Ran::of(command, b"").report()["context"]["owners"][0].as_str().unwrap_or_default().to_owned()
}

#[test]
fn the_forge_is_known_by_the_job_then_the_remote_then_the_files() {
    let (plain, unknown) = (("CODEOWNERS", RULES), "https://git.example.com/gitlab/shop.git");
    let with_section = format!("[Shop]\n{RULES}");
    for (files, origin, variable, expected) in [
        (&[plain][..], unknown, "CI", "@github"),
        (&[plain], "git@github.com:shop/shop.git", "GITLAB_CI", "@gitlab"),
        (&[plain], "git@gitlab.example.com:shop/shop.git", "CI", "@gitlab"),
        (&[plain, (".gitlab-ci.yml", "")], "https://github.com/shop/gitlab.git", "CI", "@github"),
        (&[plain, (".gitlab-ci.yml", "")], unknown, "CI", "@gitlab"),
        (&[("CODEOWNERS", &with_section)], unknown, "CI", "@gitlab"),
        (&[(".gitlab/CODEOWNERS", RULES)], unknown, "CI", "@gitlab"),
    ] {
        assert_eq!(owner(files, origin, variable), expected, "{files:?} {origin} {variable}");
    }
}

#[test]
fn each_forge_has_its_own_order_of_files() {
    let files = [
        (".github/CODEOWNERS", "* @first"),
        ("docs/CODEOWNERS", "* @docs"),
        (".gitlab/CODEOWNERS", "* @last"),
    ];
    assert_eq!(owner(&files, "https://github.com/shop/shop", "CI"), "@first");
    assert_eq!(owner(&files, "https://gitlab.com/shop/shop", "CI"), "@docs");
    assert_eq!(owner(&files[..1], "https://gitlab.com/shop/shop", "CI"), "@first");
}
