//! What each ecosystem's manifests imply. Of two commands for one purpose, the first added is preferred.

use super::Purpose::{self, Build, Lint, Test};
use super::{DetectError, Project};

type Found = Result<(), DetectError>;

pub const ALL: [fn(&mut Project) -> Found; 12] =
    [cargo, node, python, go, maven, gradle, dotnet, ruby, composer, mix, swift, dart];

pub fn task_runners(project: &mut Project) -> Found {
    for (tool, files) in
        [("make", ["GNUmakefile", "Makefile", "makefile"]), ("just", ["justfile", "Justfile", ".justfile"])]
    {
        let Some(file) = project.first_of(&files) else { continue };
        let text = project.text(file)?;
        let targets = targets(&text, tool == "make");
        for (purpose, names) in
            [(Test, &["test", "tests", "check"][..]), (Build, &["build", "all"]), (Lint, &["lint"])]
        {
            if let Some(name) = names.iter().find(|name| targets.contains(name)) {
                project.add(tool, purpose, file, &format!("{tool} {name}"));
            }
        }
    }
    Ok(())
}

/// Make has several targets before a colon; just has one, and its parameters.
fn targets(text: &str, several: bool) -> Vec<&str> {
    let rules = text.lines().filter(|line| !line.starts_with(['\t', ' ', '#'])).filter_map(|line| {
        let (names, rest) = line.split_once(':')?;
        let is_assignment = rest.trim_start_matches(':').starts_with('=') || (several && names.contains('='));
        (!is_assignment).then_some(names.trim_start_matches('@'))
    });
    rules.flat_map(|names| names.split_whitespace().take(if several { usize::MAX } else { 1 })).collect()
}

fn cargo(project: &mut Project) -> Found {
    if project.has("Cargo.toml") {
        let is_workspace =
            project.text("Cargo.toml")?.lines().any(|line| line.trim().starts_with("[workspace]"));
        let scope = if is_workspace { "--workspace" } else { "" };
        let commands = ["test", "build", "clippy --all-targets"].map(|it| format!("cargo {it} {scope}"));
        project.add_all("cargo", "Cargo.toml", commands.each_ref().map(String::as_str));
    }
    Ok(())
}

fn node(project: &mut Project) -> Found {
    let package = project.json("package.json")?;
    let declared = package["packageManager"].as_str().and_then(|it| it.split('@').next());
    let locks = [
        ("pnpm-lock.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun"),
        ("bun.lockb", "bun"),
        ("package-lock.json", "npm"),
    ];
    let declared = locks.iter().map(|(_, tool)| *tool).find(|tool| Some(*tool) == declared);
    let tool = declared.or_else(|| project.by_lock_file(&locks)).unwrap_or("npm");
    for purpose in Purpose::ALL {
        // `npm init` writes a test script that only fails.
        if package["scripts"][purpose.name()].as_str().is_some_and(|it| !it.contains("no test specified")) {
            project.add(tool, purpose, "package.json", &format!("{tool} run {purpose}"));
        }
    }
    Ok(())
}

fn python(project: &mut Project) -> Found {
    let manager = project.by_lock_file(&[("uv.lock", "uv"), ("poetry.lock", "poetry"), ("pdm.lock", "pdm")]);
    let prefix = manager.map(|manager| format!("{manager} run")).unwrap_or_default();
    let mut manifests = Vec::new();
    for file in ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"] {
        manifests.push((file, project.text(file)?));
    }
    let mentioning =
        |word: &str| manifests.iter().find(|(_, text)| mentions(text, word)).map(|(file, _)| *file);
    for (tool, purpose, own_files, sign, command) in [
        (
            "pytest",
            Test,
            &["pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py"][..],
            "pytest",
            "pytest",
        ),
        ("django", Test, &["manage.py"], "", "python manage.py test"),
        ("tox", Test, &["tox.toml"], "tox", "tox"),
        ("nox", Test, &["noxfile.py"], "", "nox"),
        ("ruff", Lint, &["ruff.toml", ".ruff.toml"], "ruff", "ruff check ."),
        ("flake8", Lint, &[".flake8"], "flake8", "flake8"),
    ] {
        if let Some(file) = project.first_of(own_files).or_else(|| mentioning(sign)) {
            project.add(tool, purpose, file, &format!("{prefix} {command}"));
        }
    }
    if mentions(&manifests[0].1, "build-system") {
        let command = manager.map_or("python3 -m build".to_owned(), |manager| format!("{manager} build"));
        project.add(manager.unwrap_or("python"), Build, "pyproject.toml", &command);
    }
    Ok(())
}

/// As a whole word, outside `#` comments.
fn mentions(text: &str, word: &str) -> bool {
    let is_boundary = |char: char| !char.is_alphanumeric() && (char != '-' || !word.contains('-'));
    let mut code = text.lines().filter_map(|line| line.split('#').next());
    !word.is_empty() && code.any(|line| line.split(is_boundary).any(|own| own == word))
}

fn go(project: &mut Project) -> Found {
    if project.has("go.mod") {
        let settings = [".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json"];
        if let Some(file) = project.first_of(&settings) {
            project.add("golangci-lint", Lint, file, "golangci-lint run");
        }
        project.add_all("go", "go.mod", ["go test ./...", "go build ./...", "go vet ./..."]);
    }
    Ok(())
}

/// The project's own launcher, if it has one.
fn launcher(project: &Project, script: &str, windows_extension: &str, installed: &str) -> String {
    let script = if cfg!(windows) { format!("{script}.{windows_extension}") } else { script.to_owned() };
    if project.has(&script) { format!("./{script}") } else { installed.to_owned() }
}

fn maven(project: &mut Project) -> Found {
    if project.has("pom.xml") {
        let (maven, pom) = (launcher(project, "mvnw", "cmd", "mvn"), project.text("pom.xml")?);
        project.add("maven", Test, "pom.xml", &format!("{maven} -B test"));
        project.add("maven", Build, "pom.xml", &format!("{maven} -B package -DskipTests"));
        if let Some(plugin) = ["checkstyle", "spotless"].into_iter().find(|plugin| pom.contains(plugin)) {
            project.add("maven", Lint, "pom.xml", &format!("{maven} -B {plugin}:check"));
        }
    }
    Ok(())
}

fn gradle(project: &mut Project) -> Found {
    let files = ["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"];
    if let Some(file) = project.first_of(&files) {
        let gradle = launcher(project, "gradlew", "bat", "gradle");
        let commands = ["test", "assemble", "check -x test"].map(|task| format!("{gradle} {task}"));
        project.add_all("gradle", file, commands.each_ref().map(String::as_str));
    }
    Ok(())
}

fn dotnet(project: &mut Project) -> Found {
    let solutions = project.with_extension(&["sln", "slnx"]);
    let files = [solutions, project.with_extension(&["csproj", "fsproj", "vbproj"])].concat();
    if let Some(file) = files.first() {
        let before = project.found.len();
        project.add_all("dotnet", file, ["dotnet test", "dotnet build", "dotnet format --verify-no-changes"]);
        // `dotnet` refuses to choose among several.
        project.found[before..].iter_mut().for_each(|it| it.command.0.insert(2, file.clone()));
    }
    Ok(())
}

fn ruby(project: &mut Project) -> Found {
    if !project.has("Gemfile") {
        return Ok(());
    }
    let gems = project.text("Gemfile")?;
    if project.has(".rspec") || mentions(&gems, "rspec") {
        project.add("rspec", Test, "Gemfile", "bundle exec rspec");
    } else if project.has("bin/rails") {
        project.add("rails", Test, "Gemfile", "bin/rails test");
    } else if project.has("Rakefile") && project.directory.join("test").is_dir() {
        project.add("rake", Test, "Rakefile", "bundle exec rake test");
    }
    if project.has(".rubocop.yml") || mentions(&gems, "rubocop") {
        project.add("rubocop", Lint, "Gemfile", "bundle exec rubocop");
    }
    Ok(())
}

fn composer(project: &mut Project) -> Found {
    let package = project.json("composer.json")?;
    for purpose in Purpose::ALL.into_iter().filter(|purpose| !package["scripts"][purpose.name()].is_null()) {
        project.add("composer", purpose, "composer.json", &format!("composer run-script {purpose}"));
    }
    for (tool, purpose, files, command) in [
        ("phpunit", Test, ["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"], "vendor/bin/phpunit"),
        (
            "phpstan",
            Lint,
            ["phpstan.neon", "phpstan.neon.dist", "phpstan.dist.neon"],
            "vendor/bin/phpstan analyse",
        ),
    ] {
        if let Some(file) = project.first_of(&files).filter(|_| !package.is_null()) {
            project.add(tool, purpose, file, command);
        }
    }
    Ok(())
}

fn mix(project: &mut Project) -> Found {
    if project.has("mix.exs") {
        let has_credo = mentions(&project.text("mix.exs")?, "credo");
        let lint = if has_credo { "mix credo" } else { "mix format --check-formatted" };
        project.add_all("mix", "mix.exs", ["mix test", "mix compile", lint]);
    }
    Ok(())
}

fn swift(project: &mut Project) -> Found {
    if project.has("Package.swift") {
        project.add("swift", Test, "Package.swift", "swift test");
        project.add("swift", Build, "Package.swift", "swift build");
    }
    Ok(())
}

fn dart(project: &mut Project) -> Found {
    if project.has("pubspec.yaml") {
        let tool = if project.text("pubspec.yaml")?.contains("sdk: flutter") { "flutter" } else { "dart" };
        project.add(tool, Test, "pubspec.yaml", &format!("{tool} test"));
        project.add(tool, Lint, "pubspec.yaml", &format!("{tool} analyze"));
    }
    Ok(())
}
