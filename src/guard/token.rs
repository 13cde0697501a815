//! Kanoniv's delegation token: signs one, and verifies one, trusting only its signed fields.

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::{URL_SAFE_NO_PAD, URL_SAFE_NO_PAD_INDIFFERENT};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::scope::covers;
use crate::event::Millis;

const LONGEST: usize = 256 << 10;
const MOST_LINKS: usize = 32;
const PRIVATE_KEY: &str = "agent_private_key";

/// A token that has not been verified.
#[derive(Clone, Debug)]
pub struct Token(Value);

/// What a verified token says.
#[derive(Clone, Debug, PartialEq)]
pub struct Claims {
    /// A label for the log; no signature covers it.
    pub name: String,
    pub did: String,
    pub root: String,
    pub scopes: Vec<String>,
    pub issued: Millis,
    pub ends: Option<Millis>,
    pub links: usize,
}

/// Whom a token is for.
pub struct Delegate {
    pub name: String,
    pub did: String,
    /// Lets other tools sign and delegate further with the token.
    pub key: Option<SigningKey>,
}

pub fn did(key: &VerifyingKey) -> String {
    format!("did:agent:{}", hex::encode(&Sha256::digest(key.as_bytes())[..16]))
}

pub fn to_base64(bytes: &[u8]) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

pub fn from_base64(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD_INDIFFERENT.decode(text).ok()
}

impl Token {
    /// One link, from the root key.
    pub fn sign(
        root: &SigningKey,
        to: &Delegate,
        scopes: &[String],
        (issued, ends): (Millis, Millis),
        nonce: [u8; 16],
    ) -> Result<Token> {
        let issuer = did(&root.verifying_key());
        let caveats = json!([
            {"type": "action_scope", "value": scopes},
            {"type": "expires_at", "value": stamp(ends)?},
        ]);
        let mut proof = json!({
            "nonce": uuid::Builder::from_random_bytes(nonce).into_uuid().to_string(),
            "payload": payload(&caveats, &json!(to.did), &json!(issuer)),
            "signer_did": issuer,
            "timestamp": stamp(issued)?,
        });
        let signature = root.sign(signed_text(&proof, &proof["payload"]).as_bytes());
        proof["signature"] = json!(hex::encode(signature.to_bytes()));
        proof.sort_all_objects();
        let mut token = json!({
            "version": 1,
            "chain": [{
                "issuer_did": issuer,
                "delegate_did": to.did,
                "issuer_public_key": root.verifying_key().as_bytes(),
                "caveats": caveats,
                "parent_proof": null,
                "proof": proof,
            }],
            "agent_did": to.did,
            "scopes": scopes,
            "expires_at": ends as f64 / 1000.0,
            "agent_name": to.name,
        });
        if let Some(key) = &to.key {
            token[PRIVATE_KEY] = json!(to_base64(key.as_bytes()));
        }
        Ok(Token(token))
    }

    pub fn decode(text: &str) -> Result<Token> {
        ensure!(text.len() <= LONGEST, "the token is longer than the limit of 256 KB");
        let text: String = text.trim_start_matches('\u{feff}').split_whitespace().collect();
        ensure!(!text.is_empty(), "the token is empty");
        let bytes = from_base64(&text).context("the token is not base64url")?;
        Ok(Token(serde_json::from_slice(&bytes).ok().context("the token does not hold JSON")?))
    }

    pub fn encode(&self) -> String {
        to_base64(ascii(&self.0).as_bytes())
    }

    pub fn without_key(&self) -> Token {
        let mut public = self.clone();
        public.0.as_object_mut().map(|fields| fields.shift_remove(PRIVATE_KEY));
        public
    }

    /// Checks everything except whether it has expired.
    /// `repo` tells where a repository's name ends in a scope.
    pub fn verify(&self, root: &VerifyingKey, repo: &str) -> Result<Claims> {
        let token = &self.0;
        let chain = token["chain"].as_array().context("the token has no chain")?;
        ensure!((1..=MOST_LINKS).contains(&chain.len()), "the chain must have 1 to 32 links");
        let name = token["agent_name"].as_str().unwrap_or_default().to_owned();
        let (did, links) = (did(root), chain.len());
        let root = did.clone();
        let mut claims = Claims { name, did, root, scopes: vec![], issued: 0, ends: None, links };
        let mut own_end = None;
        for (index, link) in chain.iter().enumerate() {
            let link = Link::check(link)?;
            if index == 0 {
                ensure!(link.issuer == claims.did, "the token does not start at your root key");
            } else {
                ensure!(link.issuer == claims.did, "the chain does not link up");
                let held = |new: &String| claims.scopes.iter().any(|old| covers(old, new, repo));
                ensure!(link.scopes.iter().all(held), "a link widens the scopes that it was given");
            }
            own_end = link.ends;
            claims.ends = claims.ends.into_iter().chain(link.ends).min();
            (claims.did, claims.scopes, claims.issued) = (link.delegate, link.scopes, link.issued);
        }
        // Other tools act on these unsigned copies, so a token in which they differ was edited.
        ensure!(token["agent_did"] == claims.did, "the token's agent is not the signed one");
        ensure!(
            token["scopes"] == json!(claims.scopes),
            "the token's scopes are not the signed ones"
        );
        let same_end = match (token["expires_at"].as_f64(), own_end) {
            (Some(copy), Some(signed)) => (copy * 1000.0 - signed as f64).abs() < 1000.0,
            (_, signed) => signed.is_none(),
        };
        ensure!(same_end, "the token's expiry is not the signed one");
        Ok(claims)
    }
}

/// The signed content of one link.
struct Link {
    issuer: String,
    delegate: String,
    scopes: Vec<String>,
    issued: Millis,
    ends: Option<Millis>,
}

impl Link {
    fn check(link: &Value) -> Result<Link> {
        let proof = &link["proof"];
        let copy = payload(&link["caveats"], &link["delegate_did"], &link["issuer_did"]);
        let signed = proof.get("payload").unwrap_or(&copy);
        let key = bytes(&link["issuer_public_key"]).and_then(|k| VerifyingKey::from_bytes(&k).ok());
        let key = key.context("a link has no public key")?;
        let signature = bytes(&proof["signature"]).context("a link has no signature")?;
        key.verify_strict(
            signed_text(proof, signed).as_bytes(),
            &Signature::from_bytes(&signature),
        )
        .ok()
        .context("a signature does not match")?;
        let issuer = did(&key);
        let named = signed["issuer_did"] == issuer && proof["signer_did"] == issuer;
        ensure!(named, "a link is not signed by its issuer");
        let same = ["caveats", "delegate_did", "issuer_did"].iter().all(|f| signed[f] == copy[f]);
        ensure!(same, "a link's scopes, expiry or agent are not the signed ones");

        let caveats = |kind: &'static str| {
            let all = signed["caveats"].as_array().into_iter().flatten();
            all.filter(move |caveat| caveat["type"] == kind).map(|caveat| &caveat["value"])
        };
        let lists: Vec<_> = caveats("action_scope").collect();
        ensure!(lists.len() == 1, "a link must have one list of scopes");
        let ends = caveats("expires_at").map(moment).collect::<Option<Vec<_>>>();
        Ok(Link {
            issuer,
            delegate: signed["delegate_did"].as_str().context("a link has no agent")?.to_owned(),
            scopes: serde_json::from_value(lists[0].clone()).context("a link's scopes are odd")?,
            issued: moment(&proof["timestamp"]).context("a link has no time")?,
            ends: ends.context("a link's expiry is not a time")?.into_iter().min(),
        })
    }
}

fn payload(caveats: &Value, delegate: &Value, issuer: &Value) -> Value {
    json!({"caveats": caveats, "delegate_did": delegate, "issuer_did": issuer, "parent_hash": null})
}

fn signed_text(proof: &Value, payload: &Value) -> String {
    let mut signed = json!({
        "nonce": proof["nonce"],
        "payload": payload,
        "signer_did": proof["signer_did"],
        "timestamp": proof["timestamp"],
    });
    signed.sort_all_objects();
    ascii(&signed)
}

/// Compact JSON with every character past `~` escaped. Kanoniv signs these exact bytes.
fn ascii(value: &Value) -> String {
    let mut text = String::new();
    for unit in value.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..=b'~') => text.push(byte.into()),
            _ => text.push_str(&format!("\\u{unit:04x}")),
        }
    }
    text
}

/// From hex, or an array of numbers.
fn bytes<const N: usize>(value: &Value) -> Option<[u8; N]> {
    let bytes = match value {
        Value::String(text) => hex::decode(text).ok()?,
        other => serde_json::from_value(other.clone()).ok()?,
    };
    bytes.try_into().ok()
}

fn stamp(at: Millis) -> Result<String> {
    Ok(format!("{:.3}", Timestamp::from_millisecond(at)?))
}

fn moment(value: &Value) -> Option<Millis> {
    Some(value.as_str()?.parse::<Timestamp>().ok()?.as_millisecond())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn key(seed: u8) -> SigningKey {
        SigningKey::from_bytes(&[seed; 32])
    }

    fn signed(from: u8, to: u8, scope: &str, ends: Millis) -> Token {
        let to = Delegate { name: "é😀".into(), did: did(&key(to).verifying_key()), key: None };
        Token::sign(&key(from), &to, &[scope.into()], (0, ends), [7; 16]).unwrap()
    }

    fn chained(parent: &Token, mut child: Token) -> Token {
        child.0["chain"].as_array_mut().unwrap().insert(0, parent.0["chain"][0].clone());
        child
    }

    fn verdict(token: &Token) -> Result<Claims, String> {
        let read = Token::decode(&format!("\u{feff} {}\r\n", token.encode())).unwrap();
        read.verify(&key(1).verifying_key(), "proj").map_err(|error| error.to_string())
    }

    #[test]
    fn a_chain_must_start_at_the_root_link_up_and_narrow() {
        let parent = signed(1, 2, "git.push.proj", 5000);
        let claims = verdict(&chained(&parent, signed(2, 3, "git.push.proj.项", 9000))).unwrap();
        assert_eq!((&*claims.scopes[0], claims.ends), ("git.push.proj.项", Some(5000)));
        let branch = signed(1, 2, "git.push.proj.v1", 5000);
        for (token, cause) in [
            (signed(9, 2, "git", 5000), "root key"),
            (chained(&parent, signed(9, 3, "git.push.proj", 5000)), "link up"),
            (chained(&parent, signed(2, 3, "git.push", 5000)), "widens"),
            (chained(&branch, signed(2, 3, "git.push.proj.v1.2", 5000)), "widens"),
        ] {
            assert!(verdict(&token).unwrap_err().contains(cause), "{cause}");
        }
    }

    #[test]
    fn no_copy_of_a_signed_field_can_be_edited() {
        for (field, value) in [
            ("/scopes/0", json!("git.push")),
            ("/expires_at", json!(null)),
            ("/agent_did", json!("did:agent:0")),
            ("/chain/0/caveats/0/value/0", json!("git.push")),
            ("/chain/0/caveats/1", json!({})),
            ("/chain/0/proof/payload/caveats/0/value/0", json!("git.push")),
            ("/chain/0/issuer_public_key", json!(key(9).verifying_key().as_bytes())),
            ("/chain", json!([])),
        ] {
            let mut token = signed(1, 2, "test.run", 5000);
            *token.0.pointer_mut(field).unwrap() = value;
            assert!(verdict(&token).is_err(), "{field}");
        }
    }

    proptest! {
        #![proptest_config(crate::timeline::tests::seeded())]

        #[test]
        fn a_damaged_token_never_panics_or_gains(at in any::<prop::sample::Index>(), byte: u8) {
            let mut json = ascii(&signed(1, 2, "test.run", 5000).0).into_bytes();
            *at.get_mut(&mut json) = byte;
            let read = Token::decode(&to_base64(&json));
            if let Ok(claims) = read.and_then(|token| token.verify(&key(1).verifying_key(), "")) {
                prop_assert_eq!((claims.scopes, claims.ends), (vec!["test.run".into()], Some(5000)));
            }
        }
    }
}
