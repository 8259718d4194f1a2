// The parts of flying-squid that we use. It ships no types.
declare module "flying-squid" {
  import type { EventEmitter } from "node:events";
  import type { Client } from "minecraft-protocol";
  import type { Vec3 } from "vec3";

  export interface Entity extends EventEmitter {
    id: number;
    uuid: string;
    entityType: number | null;
    position: Vec3;
    data: number;
    yaw: number;
    sendPosition(position: Vec3, onGround: boolean): Promise<unknown>;
    updateAndSpawn(): void;
    destroy(): void;
  }

  export interface Player extends Entity {
    _client: Client;
    spawnPoint: Vec3;
    sendingChunks: boolean;
    findSpawnPoint(): Promise<void>;
    waitPlayerLogin(): Promise<void>;
    worldSendInitialChunks(): Promise<void>;
    worldSendRestOfChunks(): Promise<void>;
    sendChunk(x: number, z: number, column: object): Promise<unknown>;
    spawnEntity(entity: Entity): void;
    updateHealth(): void;
  }

  export interface Server extends EventEmitter {
    overworld: object;
    players: Player[];
    listeningPort: number;
    doDaylightCycle: boolean;
    initEntity(type: "mob" | "object", entityType: number, world: object, position: Vec3): Entity;
    setTime(ticks: number): void;
    _writeAll(packet: string, fields: object): void;
    _sendPlayerList(to: Player): void;
    _sendPlayerEventLeave(player: Player): void;
  }

  const squid: { createMCServer(options: object): Server };
  export default squid;
}
