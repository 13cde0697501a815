//! A repository's grant: where it is kept, what it holds, and how the user changes it.

use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use super::scope::{self, DEFAULT_TTL, show_ttl};
use super::token::{Claims, Delegate, Token, did};
use super::{audit, keys};
use crate::error::hinted;
use crate::event::{Millis, now};
use crate::handwritten::read_typed;
use crate::project::Project;
use crate::settings::Settings;
use crate::store::Store;
use crate::store::files::{paths_in, remove};

pub const DEFAULT_NAME: &str = "claude-code";
const SESSION_TOKEN: &str = "session-token";

/// A verified token, or why it is invalid.
pub type Checked = Result<(Token, Claims), String>;

/// Reads and changes one repository's grant, which need not exist.
pub struct RepoGrant<'s> {
    /// The main worktree.
    pub repo: PathBuf,
    pub settings: &'s Settings,
}

impl Claims {
    pub fn has_ended(&self, now: Millis) -> bool {
        self.ends.is_some_and(|ends| now > ends)
    }

    pub fn covers(&self, wanted: &str, repo: &str) -> bool {
        self.scopes.iter().any(|held| scope::covers(held, wanted, repo))
    }
}

impl<'s> RepoGrant<'s> {
    /// For sessions that start in `dir`.
    pub fn of(dir: &Path, settings: &'s Settings) -> Self {
        RepoGrant { repo: Project::of(dir).repo(), settings }
    }

    pub fn repo_name(&self) -> String {
        self.repo.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The grant's file, named after a hash of the repository's path. If the repository has moved
    /// since the grant was made, [`Self::link`] leads to the file with the old name.
    pub fn file(&self) -> PathBuf {
        let digest = Sha256::digest(self.repo.as_os_str().as_encoded_bytes());
        let file = grants(self.settings).join(format!("{}.token", hex::encode(&digest[..16])));
        let moved = || Some(file.with_file_name(self.link()?.read_link().ok()?));
        (!file.exists()).then(moved).flatten().filter(|moved| moved.exists()).unwrap_or(file)
    }

    /// A symlink to the grant, named after the folder's inode and creation time, which a move keeps.
    fn link(&self) -> Option<PathBuf> {
        let folder = self.repo.metadata().ok()?;
        let born = folder.created().ok().and_then(|born| born.duration_since(UNIX_EPOCH).ok());
        let name = format!("{:x}-{:x}.folder", folder.ino(), born.unwrap_or_default().as_nanos());
        Some(grants(self.settings).join(name))
    }

    fn save(&self, token: &Token) -> Result<()> {
        let file = self.file();
        keys::write_private(&file, &token.without_key().encode())?;
        Store::new(&self.settings.dir).wake_panes();
        let Some((link, name)) = self.link().zip(file.file_name()) else { return Ok(()) };
        remove(&link)?;
        symlink(name, &link).with_context(|| format!("cannot write {}", link.display()))
    }

    /// `None` if there is no grant, and so no guard.
    pub fn load(&self) -> Option<Checked> {
        // Fails if the guard was never used, or if we may not read this home folder.
        keys::folder(self.settings).symlink_metadata().ok()?;
        let file = self.file();
        match read_typed(&file) {
            Ok(text) => Some(self.check(&text?)),
            Err(error) => Some(Err(format!("cannot read {}: {error}", file.display()))),
        }
    }

    /// Verifies a token with the user's root key.
    pub fn check(&self, text: &str) -> Checked {
        let check = || {
            let token = Token::decode(text)?;
            let root = keys::root(self.settings)?.context("you have no root key in ~/.kanoniv")?;
            let claims = token.verify(&root.verifying_key(), &self.repo_name())?;
            Ok((token, claims))
        };
        check().map_err(|error: anyhow::Error| format!("{error:#}"))
    }

    pub fn grant(&self, scopes: &[String], ttl: Millis, name: &str) -> Result<Claims> {
        let plain = |c: char| c.is_alphanumeric() || "-_.@:".contains(c);
        if !(1..=64).contains(&name.len()) || !name.chars().all(plain) {
            let hint = "use up to 64 letters, digits and - _ . @ :";
            return Err(hinted(format!("{name:?} cannot be an agent's name"), hint));
        }
        let _lock = keys::lock(self.settings)?;
        self.issue(&self.named(name)?, scopes, ttl)
    }

    /// Signs the grant anew for the same agent, from now. What is not given stays as it was.
    pub fn change(&self, scopes: Option<&[String]>, ttl: Option<Millis>) -> Result<Claims> {
        let _lock = self.file().exists().then(|| keys::lock(self.settings)).transpose()?;
        let claims = self.required()?.1;
        let lasted = claims.ends.map(|ends| (ends - claims.issued + 500) / 1000 * 1000);
        let ttl = ttl.or(lasted.filter(|&lasted| lasted > 0)).unwrap_or(DEFAULT_TTL);
        let known = (!claims.name.is_empty()).then(|| self.named(&claims.name)).transpose()?;
        let delegate = known.filter(|known| known.did == claims.did);
        let delegate =
            delegate.unwrap_or(Delegate { name: claims.name, did: claims.did, key: None });
        self.issue(&delegate, scopes.unwrap_or(&claims.scopes), ttl)
    }

    /// The grant, even if it has expired. A missing or invalid grant is an error.
    pub fn required(&self) -> Result<(Token, Claims)> {
        let hint = "make one with skill-audit guard grant --scopes dev";
        let none = || hinted(format!("there is no grant for {}", self.repo.display()), hint);
        self.load()
            .ok_or_else(none)?
            .map_err(|why| hinted(format!("the grant is void: {why}"), hint))
    }

    /// The token that Kanoniv's own skill leaves for its hooks.
    pub fn session_token(&self) -> Result<String> {
        let file = keys::folder(self.settings).join(SESSION_TOKEN);
        let none =
            || hinted(format!("there is no {}", file.display()), "give a token after --token");
        read_typed(&file)?.ok_or_else(none)
    }

    /// Takes a token that another tool made.
    pub fn adopt(&self, text: &str) -> Result<Claims> {
        let hint = "make a fresh one with kanoniv-auth delegate, or use guard grant --scopes";
        let (token, claims) = self.check(text).map_err(|why| hinted(why, hint))?;
        if claims.has_ended(now()) {
            return Err(hinted("the token has expired", hint));
        }
        let _lock = keys::lock(self.settings)?;
        self.save(&token)?;
        self.log("adopt", &claims)?;
        Ok(claims)
    }

    /// Turns the guard off here, and returns whether it was on.
    pub fn revoke(&self) -> Result<bool> {
        let Some(checked) = self.load() else { return Ok(false) };
        let _lock = keys::lock(self.settings)?;
        [self.file()]
            .into_iter()
            .chain(self.link())
            .try_for_each(|file| remove(&file).map(drop))?;
        let held = checked.ok();
        if let Some((token, claims)) = &held {
            self.withdraw_copies(token, claims)?;
        }
        let detail = format!("repo={}", self.repo.display());
        audit::append(held.as_ref().map(|held| &held.1), "revoke", &detail, "ok", self.settings)?;
        Ok(true)
    }

    fn named(&self, name: &str) -> Result<Delegate> {
        let key = keys::agent(name, self.settings)?;
        Ok(Delegate { name: name.to_owned(), did: did(&key.verifying_key()), key: Some(key) })
    }

    fn issue(&self, to: &Delegate, scopes: &[String], ttl: Millis) -> Result<Claims> {
        let (root, issued) = (keys::root_or_new(self.settings)?, now());
        let token = Token::sign(&root, to, scopes, (issued, issued + ttl), keys::random()?)?;
        ensure!(Token::decode(&token.encode()).is_ok(), "there are too many scopes for one token");
        let claims = token.verify(&root.verifying_key(), &self.repo_name())?;
        if let Some(Ok((old, claims))) = self.load() {
            self.withdraw_copies(&old, &claims)?;
        }
        self.save(&token)?;
        for copy in self.copies(&claims) {
            keys::write_private(&copy, &token.encode())?;
        }
        self.log("delegate", &claims)?;
        Ok(claims)
    }

    /// Where `kanoniv-auth` looks for a token.
    fn copies(&self, claims: &Claims) -> [PathBuf; 2] {
        let safe = |scope: &String| scope.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let scopes = claims.scopes.iter().take(3).map(safe).collect::<Vec<_>>().join("-");
        let agent = safe(&claims.did.trim_start_matches("did:agent:").to_owned());
        let names = [format!("{scopes:.200}_{agent:.12}.token"), "latest.token".into()];
        names.map(|name| keys::folder(self.settings).join("tokens").join(name))
    }

    fn withdraw_copies(&self, token: &Token, claims: &Claims) -> Result<()> {
        let is_ours = |copy: &&PathBuf| same_token(copy, token);
        self.copies(claims).iter().filter(is_ours).try_for_each(|copy| remove(copy).map(drop))
    }

    fn log(&self, action: &str, claims: &Claims) -> Result<()> {
        let ttl = claims.ends.map(|ends| format!("ttl={}", show_ttl(ends - claims.issued)));
        let ttl = ttl.unwrap_or("no-expiry".into());
        let detail = format!("scopes=[{}] {ttl}", claims.scopes.join(","));
        audit::append(Some(claims), action, &detail, "ok", self.settings)
    }
}

/// Kanoniv's own `session-token`, if it holds a token that is no repository's grant.
pub fn unadopted_token(settings: &Settings) -> Option<PathBuf> {
    let file = keys::folder(settings).join(SESSION_TOKEN);
    let text = read_typed(&file).ok()?.filter(|text| !text.trim().is_empty())?;

    let token = Token::decode(&text).ok();
    let adopted =
        token.is_some_and(|token| paths_in(grants(settings)).any(|it| same_token(&it, &token)));
    (!adopted).then_some(file)
}

fn grants(settings: &Settings) -> PathBuf {
    keys::folder(settings).join("grants")
}

fn same_token(file: &Path, token: &Token) -> bool {
    let found = read_typed(file).ok().flatten().and_then(|text| Token::decode(&text).ok());
    found.is_some_and(|found| found.without_key().encode() == token.without_key().encode())
}
