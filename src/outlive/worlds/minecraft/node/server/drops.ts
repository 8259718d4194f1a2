// Items that lie on the ground.
import type { Entity, Server } from "flying-squid";
import type { Vec3 } from "vec3";
import { TICKS_A_SECOND } from "../common/lore.ts";
import { Body } from "./body.ts";
import type { Life } from "./life.ts";
import { onWire, type Stack, stow } from "./stacks.ts";
import type { Terrain } from "./terrain.ts";

const LASTS_TICKS = 300 * TICKS_A_SECOND;
const ITEM_KEY = 8;

interface Drop {
  body: Body;
  name: string;
  count: number;
  age: number;
  readyAt: number;
}

export class Drops {
  readonly #server: Server;
  readonly #terrain: Terrain;
  readonly #lying = new Map<Entity, Drop>();

  constructor(server: Server, terrain: Terrain) {
    [this.#server, this.#terrain] = [server, terrain];
  }

  /** What is `thrown` cannot be picked up for two seconds. */
  add(stack: Stack, at: Vec3, thrown?: Vec3): void {
    if (!stack) return;
    const body = new Body(this.#server, this.#terrain, "item", at);
    if (thrown) body.drift = thrown;
    this.#lying.set(body.entity, { body, ...stack, age: 0, readyAt: thrown ? 40 : 5 });
    body.entity.updateAndSpawn();
  }

  /** The packet that says which item an entity is. flying-squid sends none in this version. */
  metadata(entity: Entity): object | undefined {
    const drop = this.#lying.get(entity);
    return drop && { entityId: entity.id, metadata: [{ key: ITEM_KEY, type: "item_stack", value: onWire(drop) }] };
  }

  tick(lives: Life[]): void {
    for (const [entity, drop] of this.#lying) {
      if (!drop.body.fits(drop.body.position)) drop.body.position = drop.body.position.offset(0, 1, 0);
      drop.body.move();
      for (const life of ++drop.age >= drop.readyAt ? lives : []) {
        const { x, y, z } = drop.body.position.minus(life.position);
        if (Math.max(Math.abs(x), Math.abs(z)) < 1.425 && y > -1.1 && y < 2.3) {
          drop.count = stow(life.pockets, drop.name, drop.count);
        }
      }
      if (!drop.count || drop.age > LASTS_TICKS) {
        this.#lying.delete(entity);
        entity.destroy();
      }
    }
  }
}
