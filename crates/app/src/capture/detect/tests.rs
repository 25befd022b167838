use super::*;

const SCRIPTS: &str = r#"{"scripts": {"test": "vitest", "lint": "eslint ."}}"#;

/// The commands found in the folder `app` of a repository, with `*` before each default.
fn commands(files: &[(&str, &str)]) -> Result<String, DetectError> {
    let root = tempfile::tempdir().unwrap();
    let app = root.path().join("app");
    fs::create_dir(root.path().join(".git")).and_then(|()| fs::create_dir(&app)).unwrap();
    for (name, text) in files {
        fs::write(app.join(name), text).unwrap();
    }
    let shown = |it: &Detected| format!("{}{}", if it.default { "*" } else { "" }, it.command);
    Ok(detect(&app)?.iter().map(shown).collect::<Vec<_>>().join("; "))
}

#[test]
fn each_ecosystem_gives_its_commands() {
    let cases: &[(&[(&str, &str)], &str)] = &[
        (&[], ""),
        (&[("Cargo.toml", "[package]")], "*cargo test; *cargo build; *cargo clippy --all-targets"),
        (&[("package.json", SCRIPTS)], "*npm run test; *npm run lint"),
        (&[("package.json", SCRIPTS), ("../pnpm-lock.yaml", "")], "*pnpm run test; *pnpm run lint"),
        (
            &[("package.json", r#"{"packageManager": "yarn@4.1.0", "scripts": {"build": "tsc"}}"#)],
            "*yarn run build",
        ),
        (&[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#)], ""),
        (&[("package.json", "[]")], ""),
        (
            &[("pyproject.toml", "[build-system]\n[tool.pytest.ini_options]\n[tool.ruff]"), ("uv.lock", "")],
            "*uv run pytest; *uv build; *uv run ruff check .",
        ),
        (&[("tox.ini", "[tox]\n[testenv]\ncommands = pytest")], "*pytest; tox"),
        (&[("pyproject.toml", "# no pytest here\nname = 'detox'")], ""),
        (
            &[("go.mod", ""), (".golangci.yml", "")],
            "*go test ./...; *go build ./...; *golangci-lint run; go vet ./...",
        ),
        (&[("pom.xml", "<project/>")], "*mvn -B test; *mvn -B package -DskipTests"),
        (&[("build.gradle.kts", "")], "*gradle test; *gradle assemble; *gradle check -x test"),
        (
            &[("A.csproj", ""), ("My Shop.sln", "")],
            "*dotnet test 'My Shop.sln'; *dotnet build 'My Shop.sln'; *dotnet format 'My Shop.sln' --verify-no-changes",
        ),
        (&[("Gemfile", "gem 'rspec-rails'\ngem 'rubocop'")], "*bundle exec rspec; *bundle exec rubocop"),
        (&[("composer.json", "{}"), ("phpunit.xml.dist", "")], "*vendor/bin/phpunit"),
        (&[("mix.exs", "{:credo, \"~> 1.7\"}")], "*mix test; *mix compile; *mix credo"),
        (&[("justfile", "set shell := ['bash']\n@test filter='': build\n\tpytest\nx lint:\n")], "*just test"),
    ];
    for (files, expected) in cases {
        assert_eq!(commands(files).unwrap(), *expected, "{files:?}");
    }
}

#[test]
fn make_targets_are_told_from_variables_and_recipes() {
    let makefile = "lint := ruff\nbuild = a:b\n.PHONY: test\nclean check:: all\r\n\ttest: x\n# all: y\n";
    assert_eq!(commands(&[("Makefile", makefile)]).unwrap(), "*make check");
}

#[test]
fn a_task_of_the_projects_own_settles_what_two_ecosystems_cannot() {
    let both = [("Package.swift", ""), ("package.json", SCRIPTS), ("Makefile", "test:\n")];
    assert_eq!(commands(&both[..2]).unwrap(), "npm run test; swift test; *swift build; *npm run lint");
    assert!(commands(&both).unwrap().starts_with("*make test; npm run test; swift test;"));
}

#[test]
fn a_broken_manifest_is_named() {
    let error = commands(&[("package.json", "{")]).unwrap_err().to_string();
    assert!(error.starts_with("package.json is not valid JSON"), "{error}");
}
