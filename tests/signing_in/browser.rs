//! As much of a browser as the sign-in takes: cookies, redirects and forms.

use std::collections::HashMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

/// A client's address. Nothing is ever sent there.
pub const REDIRECT: &str = "example-app://signed-in/";

pub struct Browser {
    pub site: Url,
    pub cookies: HashMap<String, String>,
}

#[derive(Debug)]
pub struct Page {
    pub status: u16,
    pub url: Url,
    pub text: String,
}

pub fn challenge(verifier: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier))
}

pub fn fields(query: &str) -> HashMap<String, String> {
    form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}

pub fn form(pairs: &[(&str, &str)]) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

impl Browser {
    pub fn at(site: &str) -> Self {
        Self { site: site.parse().unwrap(), cookies: HashMap::new() }
    }

    pub fn open(&mut self, target: &str) -> Page {
        self.send("GET", self.site.join(target).unwrap(), "")
    }

    /// With the CSRF token of a page.
    pub fn submit(&mut self, page: &Page, action: &str, pairs: &[(&str, &str)]) -> Page {
        let body = form(&[pairs, &[("csrf", page.value_of("csrf"))]].concat());
        self.send("POST", page.url.join(action).unwrap(), &body)
    }

    fn send(&mut self, method: &str, url: Url, body: &str) -> Page {
        if url.host_str() != Some("127.0.0.1") {
            return Page { status: 0, url, text: String::new() };
        }
        let agent: ureq::Agent =
            ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None).build().into();
        let cookies: Vec<String> = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let request = ureq::http::Request::builder().method(method).uri(url.as_str()).header("Accept", "text/html");
        let request =
            request.header("Cookie", cookies.join("; ")).header("Content-Type", "application/x-www-form-urlencoded");
        let mut response = agent.run(request.body(body).unwrap()).unwrap();
        for line in response.headers().get_all("set-cookie") {
            let cookie = cookie::Cookie::parse(line.to_str().unwrap()).unwrap();
            self.cookies.insert(cookie.name().to_owned(), cookie.value().to_owned());
        }
        match response.headers().get("location") {
            Some(next) => self.send("GET", url.join(next.to_str().unwrap()).unwrap(), ""),
            None => {
                Page { status: response.status().as_u16(), url, text: response.body_mut().read_to_string().unwrap() }
            }
        }
    }
}

impl Page {
    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert!(self.text.contains(part), "no {part:?} in {} {}\n{}", self.status, self.url, self.text);
        self
    }

    #[track_caller]
    pub fn value_of(&self, field: &str) -> &str {
        let rest = self.text.split(&format!("name=\"{field}\" value=\"")).nth(1);
        rest.unwrap_or_else(|| panic!("no {field} in {}", self.text)).split('"').next().unwrap()
    }

    #[track_caller]
    pub fn parameter(&self, name: &str) -> String {
        fields(self.url.query().unwrap_or_default()).remove(name).unwrap_or_else(|| panic!("no {name} in {self:?}"))
    }
}
