//! A simulated network between two players, which delays and loses messages.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, channel};

use ggrs::{Message, NonBlockingSocket};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

const LOSS_PERCENT: u32 = 10;

/// One player's end of the network. A player's address is the player's number.
pub struct Link {
    player: usize,
    outgoing: Sender<Message>,
    incoming: Receiver<Message>,
    /// Delayed messages, in one batch for each of the last polls. The oldest batch is due next.
    on_the_way: VecDeque<Vec<Message>>,
    random: ChaCha8Rng,
}

/// Makes both ends. A message to player `n` is delayed by `delays[n]` polls.
pub fn pair(delays: [usize; 2]) -> [Link; 2] {
    let (to_first, first) = channel();
    let (to_second, second) = channel();
    [(0, to_second, first), (1, to_first, second)].map(|(player, outgoing, incoming)| Link {
        player,
        outgoing,
        incoming,
        on_the_way: vec![Vec::new(); delays[player]].into(),
        random: ChaCha8Rng::seed_from_u64(player as u64),
    })
}

impl NonBlockingSocket<usize> for Link {
    fn send_to(&mut self, message: &Message, _: &usize) {
        if self.random.next_u32() % 100 >= LOSS_PERCENT {
            // If the other end is gone, the message is simply lost.
            _ = self.outgoing.send(message.clone());
        }
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        self.on_the_way.push_back(self.incoming.try_iter().collect());
        let due = self.on_the_way.pop_front().unwrap_or_default();
        due.into_iter().map(|message| (1 - self.player, message)).collect()
    }
}
