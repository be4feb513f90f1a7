//! Telegram and the webhook, against a mock on loopback.

use std::time::{Duration, Instant};

use crate::support::*;

const TOKEN: &str = "123:SECRET-token";

/// Asks, tells, and then shows whether the notification took `default` or `error`.
fn telling(node: Value) -> Repo {
    let node = with(with(node, "/id", json!("tell")), "/connections", json!({"default": "sent", "error": "failed"}));
    Repo::with(&flow(&[ask("one", "One"), node, ask("sent", "Sent"), ask("failed", "Failed")]))
}

fn telegram(message: &str) -> Value {
    json!({"type": "telegram-notification", "message": message, "parseMode": "Markdown", "timeout": 3000})
}

fn serve(repo: &Repo, mock: &Mock) -> Daemon {
    Daemon::start(
        repo,
        "",
        &[("FLOWPIN_TELEGRAM_TOKEN", TOKEN), ("FLOWPIN_TELEGRAM_CHAT", "42"), ("FLOWPIN_TELEGRAM_URL", &mock.url)],
    )
}

fn tell(daemon: &Daemon, said: &str) -> Reply {
    daemon.client().answer(&daemon.client().start("w"), json!({"said": said}))
}

#[test]
fn telegram_gets_escaped_values_and_long_messages_in_parts() {
    let buttons = json!({"inline_keyboard": []});
    let (repo, mock) = (telling(with(telegram("*Done* {{said}}"), "/replyMarkup", buttons.clone())), Mock::start());
    let daemon = serve(&repo, &mock);
    assert!(!tell(&daemon, "a_b").says("Sent").text.contains("NOTIFICATION"));
    let expected = json!({"chat_id": "42", "text": "*Done* a\\_b", "parse_mode": "Markdown", "reply_markup": buttons});
    assert_eq!(mock.requests(), [(format!("/bot{TOKEN}/sendMessage"), expected)]);

    tell(&daemon, &"я".repeat(5_000)).says("Sent");
    assert_eq!(mock.messages()[1..].iter().map(|text| text.chars().count()).collect::<Vec<_>>(), [4_096, 911]);
}

#[test]
fn a_429_is_waited_out_and_a_400_takes_the_error_connection() {
    let (repo, mock) = (telling(telegram("*Hi")), Mock::start());
    let daemon = serve(&repo, &mock);
    let busy =
        |seconds: u32| json!({"ok": false, "description": "Too Many Requests", "parameters": {"retry_after": seconds}});
    mock.will_answer(429, busy(1));
    tell(&daemon, "").says("Sent");
    mock.will_answer(429, busy(600));
    tell(&daemon, "").says("Failed").says("429");
    mock.will_answer(400, json!({"ok": false, "description": "Bad Request: can't parse entities"}));
    tell(&daemon, "").says("Sent");
    assert_eq!(
        mock.requests().iter().map(|(_, body)| body.get("parse_mode").is_some()).collect::<Vec<_>>(),
        [true, true, true, true, false]
    );

    mock.will_answer(400, json!({"ok": false, "description": format!("chat not found for /bot{TOKEN}")}));
    let failed = tell(&daemon, "").says("Failed").says("NOTIFICATION: `tell` failed").says("chat not found");
    let history = daemon.client().session("history", &failed).text;
    assert!([failed.text, history, daemon.log()].iter().all(|text| !text.contains("SECRET")));
}

#[test]
fn a_silent_channel_delays_only_its_run_and_a_retry_sends_nothing() {
    let (repo, mock) = (telling(telegram("Hi")), Mock::start());
    let (daemon, other) = (serve(&repo, &mock), serve(&repo, &mock));
    let (slow, quick) = (daemon.client().start("w"), daemon.client().start("w"));
    mock.will_answer(0, Value::Null);
    std::thread::scope(|scope| {
        let first = scope.spawn(|| daemon.client().answer(&slow, json!({})));
        eventually("the first send", || mock.requests().len() == 1);
        let retries = [&daemon, &other].map(|daemon| scope.spawn(|| daemon.client().answer(&slow, json!({}))));
        daemon.client().answer(&quick, json!({})).says("Sent");
        let first = first.join().unwrap().says("Failed").says("timed out");
        assert!(retries.into_iter().all(|retry| retry.join().unwrap() == first));
    });
    assert_eq!(mock.requests().len(), 2);
    assert!(!daemon.log().contains("SECRET"));
}

#[test]
fn a_user_notification_goes_to_every_channel() {
    let node = json!({"id": "tell", "type": "user-notification", "message": "<b>{{said}}</b>", "format": "html"});
    let repo = Repo::with(&flow(&[ask("one", "One"), node, ask("two", "{{userNotificationStatus}}")]));
    tell(&repo.serve(), "x").says("no channel is configured").says("task: no_configured_channels");

    let (bot, slack) = (Mock::start(), Mock::start());
    let telegram =
        [("FLOWPIN_TELEGRAM_TOKEN", TOKEN), ("FLOWPIN_TELEGRAM_CHAT", "42"), ("FLOWPIN_TELEGRAM_URL", &bot.url)];
    let daemon = Daemon::start(&repo, "", &[&telegram[..], &[("FLOWPIN_NOTIFY_URL", &slack.url)]].concat());
    assert_eq!(tell(&daemon, "<!here>").task(), "delivered");
    assert_eq!([bot.messages(), slack.messages()], [["<b>&lt;!here&gt;</b>"], ["&lt;!here&gt;"]]);
    slack.will_answer(500, json!({}));
    assert_eq!(tell(&daemon, "x").task(), "partial");
}

#[test]
fn a_human_gate_reminds_once_however_many_daemons_run() {
    let gated = with(ask("one", "Wait"), "/humanGate", json!({"label": "Approve the plan", "remindAfter": "1s"}));
    let (repo, mock) = (Repo::with(&flow(&[gated, ask("two", "Two")])), Mock::start());
    let daemons = [serve(&repo, &mock), serve(&repo, &mock)];
    let (client, run) = (daemons[0].client(), daemons[0].client().start("w"));
    repo.flowpin("runs list --waiting").ok().says("Approve the plan");
    eventually("the reminder", || client.kinds(&run).len() == 2);
    // Another run's reminder comes due a second later, when both daemons have long had their chance at the first.
    let later = daemons[1].client().start("w");
    eventually("the later reminder", || client.kinds(&later).len() == 2);
    let messages: Vec<_> = mock.messages().into_iter().filter(|text| text.contains(run.id())).collect();
    assert!(
        matches!(&messages[..], [first, second] if first.contains("Approve the plan") && second.starts_with("Reminder"))
    );
    client.answer(&later, json!({})).says("Two");
    client.answer(&run, json!({})).says("Two");
    assert_eq!(repo.flowpin("runs list --waiting").ok().line(), "");
}

#[test]
fn a_step_that_fails_after_its_notification_does_not_send_it_again() {
    let divide = json!({"id": "divide", "type": "expression", "expressions": ["x = 1 / said.length"]});
    let repo = Repo::with(&flow(&[ask("one", "One"), with(telegram("Hi"), "/id", json!("tell")), divide]));
    let mock = Mock::start();
    let daemon = serve(&repo, &mock);
    let step = daemon.client().start("w");
    for _ in 0..2 {
        daemon.client().answer(&step, json!({"said": ""})).refuses("division by zero");
    }
    daemon.client().answer(&step, json!({"said": "x"})).completes();
    assert_eq!(mock.messages(), ["Hi"]);
}

/// A daemon with both channels, then Telegram's mock, then the webhook's.
fn serve_both(repo: &Repo) -> (Daemon, Mock, Mock) {
    let (bot, slack) = (Mock::start(), Mock::start());
    let variables = [
        ("FLOWPIN_TELEGRAM_TOKEN", TOKEN),
        ("FLOWPIN_TELEGRAM_CHAT", "42"),
        ("FLOWPIN_TELEGRAM_URL", &bot.url),
        ("FLOWPIN_NOTIFY_URL", &slack.url),
    ];
    (Daemon::start(repo, "", &variables), bot, slack)
}

fn for_everyone(format: &str, message: &str) -> Repo {
    telling(json!({"type": "user-notification", "message": message, "format": format}))
}

fn field(mock: &Mock, name: &str) -> Vec<Value> {
    mock.requests().iter().map(|(_, body)| body[name].clone()).collect()
}

#[test]
fn a_pin_outlasts_slacks_429() {
    let (repo, slack) = (Repo::with(&flow(&[lock(), ask("after", "After")])), Mock::start());
    let daemon = Daemon::start(&repo, "", &[("FLOWPIN_TELEGRAM_URL", &slack.url), ("FLOWPIN_NOTIFY_URL", &slack.url)]);
    slack.will_be_busy("2");
    let began = Instant::now();
    let run = daemon.client().start("w");
    assert!(began.elapsed() >= Duration::from_secs(2));
    let pin = slack.messages()[1].split("PIN: ").nth(1).unwrap()[..6].to_owned();
    daemon.client().answer(&run, json!({"pin": pin})).says("After");
}

#[test]
fn both_channels_try_again_after_a_429_that_names_no_wait() {
    let repo = for_everyone("plain", "Hi");
    let (daemon, bot, slack) = serve_both(&repo);
    bot.will_answer(429, Value::Null);
    slack.will_be_busy("soon");
    tell(&daemon, "").says("Sent");
    assert_eq!(bot.messages(), ["Hi", "Hi"]);
    assert_eq!(slack.messages(), ["Hi", "Hi"]);
}

#[test]
fn a_wait_past_the_timeout_fails_at_once_and_is_named() {
    let repo = for_everyone("plain", "Hi");
    let (daemon, bot, slack) = serve_both(&repo);
    bot.will_be_busy("600");
    slack.will_be_busy("30");
    tell(&daemon, "").says("Failed").says("a wait of 600s").says("a wait of 30s");
}

fn moved_to(chat: i64) -> Value {
    let description = "Bad Request: group chat was upgraded to a supergroup chat";
    json!({"ok": false, "description": description, "parameters": {"migrate_to_chat_id": chat}})
}

#[test]
fn a_chat_that_moved_is_followed_from_then_on_and_logged() {
    for (node, setting) in [
        (telegram("Hi"), "FLOWPIN_TELEGRAM_CHAT"),
        (with(telegram("Hi"), "/chatId", json!("7")), "the node's `chatId`"),
    ] {
        let old = node["chatId"].as_str().unwrap_or("42").to_owned();
        let (repo, mock) = (telling(node), Mock::start());
        let daemon = serve(&repo, &mock);
        mock.will_answer(400, moved_to(-1_001_234_567_890));
        tell(&daemon, "").says("Sent");
        tell(&daemon, "").says("Sent");
        assert_eq!(field(&mock, "chat_id"), [&old, "-1001234567890", "-1001234567890"]);
        eventually("the warning", || daemon.log().contains(&format!("set {setting} to -1001234567890")));
    }
}

#[test]
fn a_chat_that_keeps_moving_fails_the_send() {
    let (repo, mock) = (telling(telegram("Hi")), Mock::start());
    let daemon = serve(&repo, &mock);
    for chat in [1, 2, 1] {
        mock.will_answer(400, moved_to(chat));
    }
    tell(&daemon, "").says("Failed").says("keeps moving");
}

/// What Telegram and the webhook get for a message, with `said` substituted.
fn sent(format: &str, message: &str, said: &str) -> (Mock, Mock) {
    let repo = for_everyone(format, message);
    let (daemon, bot, slack) = serve_both(&repo);
    tell(&daemon, said).says("Sent");
    (bot, slack)
}

#[test]
fn a_substituted_url_arrives_whole() {
    let (bot, slack) = sent("markdown", "*See* {{said}}.", "https://ci.example/~a/_b_?c=1&d=2");
    assert_eq!(slack.messages(), ["*See* <https://ci.example/~a/_b_?c=1&amp;d=2>."]);
    assert_eq!(bot.messages(), [r"*See* https://ci.example/~a/\_b\_?c=1&d=2."]);
}

#[test]
fn markdown_links_take_slacks_form() {
    let message = "[Log]({{said}}) and [docs](https://example.com/a_b)";
    let (bot, slack) = sent("markdown", message, "https://ci.example/_1");
    assert_eq!(slack.messages(), ["<https://ci.example/_1|Log> and <https://example.com/a_b|docs>"]);
    assert_eq!(bot.messages(), ["[Log](https://ci.example/_1) and [docs](https://example.com/a_b)"]);
}

#[test]
fn html_links_take_slacks_form() {
    let (_, slack) = sent("html", "<b>See</b> <a href=\"https://ci.example/?a&amp;b\">{{said}}</a>", "x> <!channel>");
    assert_eq!(slack.messages(), ["See <https://ci.example/?a&amp;b|x&gt; &lt;!channel&gt;>"]);
    assert_eq!(field(&slack, "mrkdwn"), [true]);
}

#[test]
fn a_bare_angle_bracket_in_html_is_text() {
    let (bot, slack) = sent("html", "Coverage < 80% in <b>{{said}}</b>", "core");
    assert_eq!(slack.messages(), ["Coverage &lt; 80% in core"]);
    assert_eq!(bot.messages(), ["Coverage &lt; 80% in <b>core</b>"]);
}

#[test]
fn a_value_makes_no_link_and_no_mention() {
    let (bot, slack) = sent("markdown", "[ok]{{said}} [Ann]({{said}})", "(tg://user?id=1) @ann");
    assert_eq!(bot.messages(), ["\\[ok](tg://user?id=1) @\u{2060}ann Ann ((tg://user?id=1) @\u{2060}ann)"]);
    assert!(!slack.messages()[0].contains('<'));
}

#[test]
fn blank_parts_are_left_out_and_the_last_real_one_has_the_buttons() {
    let buttons = json!({"inline_keyboard": []});
    let (repo, mock) = (telling(with(telegram("*{{said}}*"), "/replyMarkup", buttons.clone())), Mock::start());
    let daemon = serve(&repo, &mock);
    tell(&daemon, &["", "a", "b", ""].join(&"\n".repeat(9_000))).says("Sent");
    assert_eq!(mock.messages().iter().map(|text| text.replace('\n', "")).collect::<Vec<_>>(), ["*a*", "*b*"]);
    assert_eq!(field(&mock, "reply_markup"), [Value::Null, buttons]);
}

#[test]
fn a_blank_message_is_not_called_delivered() {
    let repo = for_everyone("html", "{{said}}");
    let (daemon, bot, slack) = serve_both(&repo);
    tell(&daemon, " \n").says("Failed").says("the message is blank");
    assert!(bot.requests().is_empty());
    assert!(slack.requests().is_empty());
}
