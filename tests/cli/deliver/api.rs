//! As much of each service's API as delivery uses, with tiny pages and a Jira search that lags.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::mock::{Answer, Received};

const PAGE: usize = 2;
pub const OWN_USER: &str = "ci-bot";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    GitHub,
    GitLab,
    JiraCloud,
    JiraDataCenter,
    Slack,
}

pub const TRACKERS: [Kind; 4] = [Kind::GitHub, Kind::GitLab, Kind::JiraCloud, Kind::JiraDataCenter];
pub const ALL: [Kind; 5] = [Kind::GitHub, Kind::GitLab, Kind::JiraCloud, Kind::JiraDataCenter, Kind::Slack];

/// It has no shape that redaction knows.
pub fn credential() -> String {
    ["quiet", "otter", "4711"].concat()
}

#[derive(Debug, Clone, Default)]
pub struct Ticket {
    pub number: usize,
    pub title: String,
    /// For Slack, the whole message.
    pub body: Value,
    pub labels: Vec<String>,
    pub author: String,
    pub closed: bool,
    pub dismissed: bool,
    pub deleted: bool,
    /// Put there by the test.
    pub planted: bool,
}

pub struct Tickets {
    pub kind: Kind,
    pub all: Vec<Ticket>,
    /// As GitHub does without push access.
    pub drops_labels: bool,
    /// The token is a workflow's, which may not ask who it is.
    pub is_workflow: bool,
    indexed: usize,
}

impl Tickets {
    /// Two pages of other incidents come first.
    pub fn new(kind: Kind) -> Self {
        let mut tickets = Self { kind, all: Vec::new(), drops_labels: false, is_workflow: false, indexed: 0 };
        for other in 0..PAGE + 1 {
            let body = format!("<!-- hound-ticket v1 incident-v2:{other} -->").into();
            tickets.plant(Ticket {
                body,
                labels: vec!["hound".into()],
                author: OWN_USER.into(),
                ..Ticket::default()
            });
        }
        tickets.index();
        tickets
    }

    pub fn plant(&mut self, ticket: Ticket) {
        self.all.push(Ticket { number: self.all.len() + 1, planted: true, ..ticket });
    }

    pub fn index(&mut self) {
        self.indexed = self.all.len();
    }

    pub fn filed(&self) -> Vec<Ticket> {
        self.all.iter().filter(|it| !it.planted).cloned().collect()
    }

    pub fn serve(&mut self, request: &Received) -> Answer {
        let token = credential();
        let (root, header, expected) = match self.kind {
            Kind::GitHub => ("/", "authorization", format!("Bearer {token}")),
            Kind::GitLab => ("/api/v4/", "private-token", token),
            Kind::JiraCloud => (
                "/rest/api/3/",
                "authorization",
                format!("Basic {}", STANDARD.encode(format!("ci@example.com:{token}"))),
            ),
            Kind::JiraDataCenter => ("/rest/api/2/", "authorization", format!("Bearer {token}")),
            Kind::Slack if request.path != format!("/services/{token}") => {
                return Answer::bytes(404, "no_service");
            }
            Kind::Slack => {
                self.add(&request.json()["text"], &request.json(), &Value::Null);
                return Answer::bytes(200, "ok");
            }
        };
        if request.header(header) != Some(&expected) {
            return Answer::json(401, &json!({ "message": "Bad credentials" }));
        }
        let path: Vec<_> = request.path.strip_prefix(root).unwrap_or_default().split('/').collect();
        let answer = match (self.kind, path.as_slice()) {
            (_, ["user"]) if self.is_workflow => {
                Some(Answer::json(403, &json!({ "message": "Not accessible" })))
            }
            (Kind::GitHub, ["user"]) => Some(Answer::json(200, &json!({ "login": OWN_USER }))),
            (Kind::GitLab, ["user"]) => Some(Answer::json(200, &json!({ "username": OWN_USER }))),
            (Kind::GitHub, ["repos", "shop", "cart", "issues", rest @ ..])
            | (Kind::GitLab, ["projects", "shop%2Fcart", "issues", rest @ ..]) => self.forge(request, rest),
            (Kind::JiraCloud, ["search", "jql"]) | (Kind::JiraDataCenter, ["search"]) => {
                Some(self.search(request))
            }
            (Kind::JiraCloud | Kind::JiraDataCenter, ["issue", rest @ ..]) => self.jira(request, rest),
            _ => None,
        };
        answer.unwrap_or_else(|| Answer::json(404, &json!({ "message": "Not Found" })))
    }

    fn add(&mut self, title: &Value, body: &Value, labels: &Value) -> Ticket {
        let labels = match labels {
            _ if self.drops_labels => Vec::new(),
            Value::String(joined) => joined.split(',').map(str::to_owned).collect(),
            listed => serde_json::from_value(listed.clone()).unwrap_or_default(),
        };
        let ticket = Ticket {
            number: self.all.len() + 1,
            title: title.as_str().unwrap().to_owned(),
            body: body.clone(),
            labels,
            author: if self.is_workflow { "github-actions[bot]" } else { OWN_USER }.to_owned(),
            ..Ticket::default()
        };
        self.all.push(ticket.clone());
        ticket
    }

    fn numbered(&mut self, number: &str) -> Option<&mut Ticket> {
        self.all.get_mut(number.parse::<usize>().ok()?.checked_sub(1)?).filter(|it| !it.deleted)
    }

    fn forge(&mut self, request: &Received, path: &[&str]) -> Option<Answer> {
        let github = self.kind == Kind::GitHub;
        let (field, edit) = if github { ("body", "PATCH") } else { ("description", "PUT") };
        let (status, ticket) = match (request.method.as_str(), path) {
            ("GET", []) => return Some(self.listing(request)),
            ("POST", []) => {
                let sent = request.json();
                assert_eq!(sent["labels"].is_array(), github);
                (201, self.add(&sent["title"], &sent[field], &sent["labels"]))
            }
            ("GET", [number]) => (200, self.numbered(number)?.clone()),
            (method, [number]) if method == edit => {
                let (ticket, sent) = (self.numbered(number)?, request.json());
                ticket.body = sent.get(field).unwrap_or(&ticket.body).clone();
                if let Some(state) = sent[if github { "state" } else { "state_event" }].as_str() {
                    (ticket.closed, ticket.dismissed) =
                        (state.starts_with("close"), sent["state_reason"] == "not_planned");
                }
                (200, ticket.clone())
            }
            _ => return None,
        };
        Some(Answer::json(status, &self.issue(&ticket)))
    }

    fn listing(&self, request: &Received) -> Answer {
        let github = self.kind == Kind::GitHub;
        let asked = |name: &str| request.query.get(name);
        let fits = |it: &&Ticket| {
            asked("labels").is_none_or(|label| it.labels.contains(label))
                && asked(if github { "creator" } else { "author_username" })
                    .is_none_or(|user| it.author == *user)
                && (!it.closed || !github || asked("state").is_some_and(|state| state == "all"))
        };
        let page: usize = asked("page").map_or(1, |page| page.parse().unwrap());
        let rest: Vec<_> =
            self.all.iter().filter(|it| !it.deleted).filter(fits).skip((page - 1) * PAGE).collect();
        let answer = Answer::json(200, &rest.iter().take(PAGE).map(|it| self.issue(it)).collect());
        let query = request.query.iter().filter(|(name, _)| *name != "page");
        let query: String = query
            .map(|(name, value)| format!("{name}={}&", value.replace('[', "%5B").replace(']', "%5D")))
            .collect();
        match (rest.len() > PAGE, github) {
            (false, _) => answer,
            (true, true) => answer
                .header("Link", format!("<http://127.0.0.1/issues?{query}page={}>; rel=\"next\"", page + 1)),
            (true, false) => answer.header("X-Next-Page", page + 1),
        }
    }

    fn issue(&self, ticket: &Ticket) -> Value {
        let Ticket { number, body, closed, dismissed, .. } = ticket;
        let url = format!("https://tracker.example.com/{number}");
        if self.kind == Kind::GitHub {
            let (state, reason) =
                (if *closed { "closed" } else { "open" }, dismissed.then_some("not_planned"));
            return json!({ "id": 900, "number": number, "html_url": url, "body": body, "state": state, "state_reason": reason });
        }
        let state = if *closed { "closed" } else { "opened" };
        let links = json!({ "closed_as_duplicate_of": dismissed.then_some(&url) });
        json!({ "id": 900, "iid": number, "web_url": url, "description": body, "state": state, "_links": links })
    }

    fn search(&self, request: &Received) -> Answer {
        let query = request.query["jql"].strip_prefix("project = \"SHOP\" ").unwrap();
        let label = query.strip_prefix("AND labels = \"").and_then(|rest| rest.split('"').next());
        let fits =
            |it: &&Ticket| !it.deleted && label.is_none_or(|label| it.labels.iter().any(|it| it == label));
        let mut hits: Vec<_> = self.all[..self.indexed].iter().filter(fits).collect();
        if query.ends_with("ORDER BY key DESC") {
            hits.reverse();
        }
        let cloud = self.kind == Kind::JiraCloud;
        let start = request
            .query
            .get(if cloud { "nextPageToken" } else { "startAt" })
            .map_or(0, |it| it.parse().unwrap());
        let end = start + PAGE.min(request.query["maxResults"].parse().unwrap());
        let issues: Value = hits
            .iter()
            .take(end)
            .skip(start)
            .map(|hit| json!({ "key": format!("SHOP-{}", hit.number) }))
            .collect();
        let next = (end < hits.len()).then(|| end.to_string());
        let page = if cloud {
            json!({ "issues": issues, "isLast": next.is_none(), "nextPageToken": next })
        } else {
            json!({ "issues": issues, "startAt": start, "total": hits.len() })
        };
        Answer::json(200, &page)
    }

    fn jira(&mut self, request: &Received, path: &[&str]) -> Option<Answer> {
        let Some((key, rest)) = path.split_first() else {
            let fields = &request.json()["fields"];
            let sound = fields["description"].is_object() == (self.kind == Kind::JiraCloud)
                && !fields["description"].to_string().contains(r#""text":"""#)
                && !fields["labels"].to_string().contains(' ')
                && fields["summary"]
                    .as_str()
                    .is_some_and(|it| !it.contains('\n') && it.chars().count() <= 255);
            if !sound {
                return Some(Answer::json(400, &json!({ "errors": { "fields": "not valid" } })));
            }
            let number = self.add(&fields["summary"], &fields["description"], &fields["labels"]).number;
            return Some(Answer::json(201, &json!({ "id": "900", "key": format!("SHOP-{number}") })));
        };
        let ticket = self.numbered(key.strip_prefix("SHOP-")?)?;
        let status = |closed| json!({ "statusCategory": { "key": if closed { "done" } else { "new" } } });
        let way = if ticket.closed { "11" } else { "31" };
        match (request.method.as_str(), rest) {
            ("GET", []) => {
                let resolution = ticket.dismissed.then(|| json!({ "name": "Won't Do" }));
                let fields = json!({
                    "status": status(ticket.closed), "resolution": resolution, "labels": ticket.labels, "description": ticket.body,
                });
                return Some(Answer::json(200, &json!({ "key": key, "fields": fields })));
            }
            ("GET", ["transitions"]) => {
                let ways = [
                    json!({ "id": "5", "to": status(ticket.closed) }),
                    json!({ "id": way, "to": status(!ticket.closed) }),
                ];
                return Some(Answer::json(200, &json!({ "transitions": ways })));
            }
            ("POST", ["transitions"]) if request.json()["transition"]["id"] == way => ticket.closed ^= true,
            ("PUT", []) => {
                let sent = request.json();
                ticket.body = sent["fields"].get("description").unwrap_or(&ticket.body).clone();
                ticket.labels.retain(|label| sent["update"]["labels"][0]["remove"] != **label);
            }
            _ => return Some(Answer::json(400, &json!({ "errorMessages": ["not valid"] }))),
        }
        Some(Answer::bytes(204, ""))
    }
}
